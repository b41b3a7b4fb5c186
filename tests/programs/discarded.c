/* The linker discards all but main, and the lines of the rest then seem to overlap it. */
#include "work.h"

volatile double sink;

INLINED void scale(void)
{
	sink = sink * 1.5;
}

#define FOUR(code) code code code code
#define UNUSED(name)                                                                               \
	void name(void)                                                                            \
	{                                                                                          \
		FOUR(FOUR(FOUR(FOUR(scale();))))                                                   \
	}

UNUSED(first)
UNUSED(second)
UNUSED(third)

__attribute__((section(".text.live"))) int main(void) // mark: main
{
	BURN_MS(50); // mark: burn
	return 0;
}
