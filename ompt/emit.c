#include "ompt/emit.h"

#define ID_BLOCK (UINT64_C(1) << 20)

uint64_t omp_new_id(void)
{
	/* Threads take ids in blocks, so that they do not fight over one cache line. */
	static _Atomic uint64_t blocks;
	static THREAD_LOCAL uint64_t next;
	if (unlikely(next % ID_BLOCK == 0))
		next = ++blocks * ID_BLOCK;
	return next++;
}
