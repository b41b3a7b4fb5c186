/* Wrappers of critical, atomic, ordered and the lock routines. */
#include "ompt/gomp/runtime.h"

/* An end must reach the runtime of its start, even as a jump out of a library with another. */
#define WRAP_EXCLUSION(name, construct, parameters, arguments, lock)                               \
	GOMP_WRAPPER(void, GOMP_##name##_start, "GOMP_1.0", parameters)                            \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		omp_thread.runtimes.name = (uint8_t)(runtime - gomp_runtimes);                     \
		if (!runtime_is_recorded(runtime))                                                 \
			return NEXT(runtime, GOMP_##name##_start) arguments;                       \
		omp_enter(construct, CALLER);                                                      \
		NEXT(runtime, GOMP_##name##_start) arguments;                                      \
		omp_acquired(construct, (uintptr_t)(lock));                                        \
	}                                                                                          \
	GOMP_WRAPPER(void, GOMP_##name##_end, "GOMP_1.0", parameters)                              \
	{                                                                                          \
		const struct runtime *runtime = &gomp_runtimes[omp_thread.runtimes.name];          \
		if (runtime_is_recorded(runtime))                                                  \
			omp_released(construct, (uintptr_t)(lock));                                \
		return NEXT(runtime, GOMP_##name##_end) arguments;                                 \
	}

/* A runtime has one lock for all unnamed criticals and one for all atomics. */
WRAP_EXCLUSION(critical, OMP_CRITICAL, (void), (), (const char *)runtime + OMP_CRITICAL)
WRAP_EXCLUSION(critical_name, OMP_CRITICAL, (void **name), (name), name)
WRAP_EXCLUSION(atomic, OMP_ATOMIC, (void), (), (const char *)runtime + OMP_ATOMIC)
WRAP_EXCLUSION(ordered, OMP_ORDERED, (void), (), 0)

/** Fortran's nestable lock may be a pointer to the real one; its address serves as well. */
#define WRAP_LOCK(name, construct)                                                                 \
	WRAP_BEFORE(omp_unset_##name, "OMP_3.0", (void *lock), (lock),                             \
		    omp_released(construct, (uintptr_t)lock))                                      \
	GOMP_WRAPPER(int, omp_test_##name, "OMP_3.0", (void *lock))                                \
	{                                                                                          \
		return test_lock(NEXT(runtime_of(CALLER), omp_test_##name), lock, construct);      \
	}                                                                                          \
	EXPORT int wrap_llvm_test_##name(void *lock)                                               \
		__attribute__((alias("wrap_omp_test_" #name)));                                    \
	__asm__(".symver wrap_llvm_test_" #name ", omp_test_" #name "@" LLVM_VERSION);             \
	GOMP_WRAPPER(void, omp_set_##name, "OMP_3.0", (void *lock))                                \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		if (!runtime_is_recorded(runtime))                                                 \
			return NEXT(runtime, omp_set_##name)(lock);                                \
		if (omp_take_free_lock(construct, (uintptr_t)CALLER,                               \
				       NEXT(runtime, omp_test_##name), lock))                      \
			return;                                                                    \
		NEXT(runtime, omp_set_##name)(lock);                                               \
		omp_acquired(construct, (uintptr_t)lock);                                          \
	}

static int test_lock(int (*test)(void *), void *lock, enum omp_construct construct)
{
	omp_thread.testing_lock = true;
	int depth = test(lock);
	omp_thread.testing_lock = false;
	if (depth)
		omp_acquired(construct, (uintptr_t)lock);
	return depth;
}

WRAP_LOCK(lock, OMP_SET_LOCK)
WRAP_LOCK(lock_, OMP_SET_LOCK)
WRAP_LOCK(nest_lock, OMP_SET_NEST_LOCK)
WRAP_LOCK(nest_lock_, OMP_SET_NEST_LOCK)
