// Functions that differ in neither their own name nor their line.
#include "work.h"

template <class Body> static OWN_FRAME void apply(Body body)
{
	body(1);
}

template <class Body> INLINED void forward(Body body)
{
	body(1);
}

/* The times differ, or gcc would fold the lambdas into one. */
#define TWICE(call)                                                                                \
	call([](int) { BURN_MS(__LINE__); });                                                      \
	call([](int) { BURN_MS(__LINE__ + 1); })

void pressure()
{
	TWICE(apply); // mark: pressure
}

void velocity()
{
	TWICE(forward); // mark: velocity
}

int main()
{
	pressure();
	velocity();
}
