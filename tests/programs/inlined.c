// Burns CPU in a function that is inlined twice over.
#include "work.h"

INLINED void inner(void)
{
	BURN_MS(300); // mark: burn
}

INLINED void middle(void)
{
	inner(); // mark: call inner
}

OWN_FRAME static void outer(void)
{
	middle(); // mark: call middle
}

int main(void)
{
	outer(); // mark: call outer
	return 0;
}
