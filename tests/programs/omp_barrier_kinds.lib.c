// Stands in for the part of GCC 17's libgomp that older ones lack.
#include <stdbool.h>

void GOMP_barrier_ext(int kind);
bool GOMP_barrier_cancel_ext(int kind);

int kinds_seen;

void GOMP_barrier_ext(int kind)
{
	kinds_seen += kind;
}

bool GOMP_barrier_cancel_ext(int kind)
{
	kinds_seen += kind;
	return kind == 2;
}
