/* The linker discards all but main, and the lines of the rest then seem to overlap it. */
#include "work.h"

volatile double sink;

INLINED void scale(void)
{
	sink = sink * 1.5;
	sink = sink + 2.5;
}

#define FOUR(code) code code code code
#define UNUSED(name)                                                                               \
	void name(void)                                                                            \
	{                                                                                          \
		FOUR(FOUR(FOUR(FOUR(scale(); scale();))))                                          \
	}

UNUSED(first)
UNUSED(second)
UNUSED(third)

__attribute__((section(".text.live"))) int main(void) // mark: main
{
	/* One long row, so that discarded ones start within it. */
	for (long i = 0, x = 3; i < 500000; i++)
		__asm__ volatile(".rept 100; imul %0, %0; .endr" : "+r"(x)); // mark: burn
	return 0;
}
