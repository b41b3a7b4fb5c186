// build: -O2 -fopenmp
/* Thirty parallel regions, in each of which one thread has three times the work of the other. */
#include "work.h"

#include <omp.h>

#define REGION(name)                                                                               \
	static void OWN_FRAME name(int heavy)                                                      \
	{                                                                                          \
		_Pragma("omp parallel num_threads(2)") BURN_MS(omp_get_thread_num() ? 10 : heavy); \
	}

REGION(r0)
REGION(r1)
REGION(r2)
REGION(r3)
REGION(r4)
REGION(r5)
REGION(r6)
REGION(r7)
REGION(r8)
REGION(r9)
REGION(r10)
REGION(r11)
REGION(r12)
REGION(r13)
REGION(r14)
REGION(r15)
REGION(r16)
REGION(r17)
REGION(r18)
REGION(r19)
REGION(r20)
REGION(r21)
REGION(r22)
REGION(r23)
REGION(r24)
REGION(r25)
REGION(r26)
REGION(r27)
REGION(r28)
REGION(r29)

int main(int argc, char **argv)
{
	void (*const regions[])(int) = { r0,  r1,  r2,	r3,  r4,  r5,  r6,  r7,	 r8,  r9,
					 r10, r11, r12, r13, r14, r15, r16, r17, r18, r19,
					 r20, r21, r22, r23, r24, r25, r26, r27, r28, r29 };
	for (size_t i = 0; i < sizeof(regions) / sizeof(*regions); i++)
		regions[i](argc > 1 ? (int)strtol(argv[1], NULL, 10) : 30);
	return 0;
}
