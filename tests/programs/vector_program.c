/* What a vector engine runs in the tests. It prints the addresses of two functions. */
#include <stdio.h>

#define LINE_OF_ITS_OWN(name)                                                                      \
	__attribute__((noinline)) int name(int value)                                              \
	{                                                                                          \
		return value * __LINE__;                                                           \
	}

LINE_OF_ITS_OWN(solve)	  // mark: solve
LINE_OF_ITS_OWN(assemble) // mark: assemble

int main(int argc, char **argv)
{
	(void)argv;
	printf("%p %p\n", (void *)solve, (void *)assemble);
	volatile double sum = 0;
	for (long i = 0; argc > 1 && i < 200000000; i++)
		sum += solve((int)i & 7);
	return 0;
}
