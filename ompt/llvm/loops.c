/* Tells the OMPT tool the schedule of a loop, which older releases of the runtime do not. */
#include "ompt/gomp/schedule.h"

/* The runtime's numbers. An ordered loop adds SCHEDULE_ORDERED, and modifiers are higher bits. */
#define SCHEDULE_NUMBER_MASK 0xff
#define SCHEDULE_ORDERED 32
enum {
	SCHEDULE_DYNAMIC = 35,
	SCHEDULE_GUIDED = 36,
	SCHEDULE_RUNTIME = 37,
	SCHEDULE_GUIDED_SIMD = 46,
	SCHEDULE_RUNTIME_SIMD = 47,
	SCHEDULE_FIRST_ORDERED = 64,
};

static enum omp_construct loop_of(const struct runtime *runtime, long schedule)
{
	schedule &= SCHEDULE_NUMBER_MASK;
	if (schedule >= SCHEDULE_FIRST_ORDERED)
		schedule -= SCHEDULE_ORDERED;
	switch (schedule) {
	case SCHEDULE_DYNAMIC:
	case SCHEDULE_GUIDED:
	case SCHEDULE_GUIDED_SIMD:
		return OMP_DYNAMIC_LOOP;
	case SCHEDULE_RUNTIME:
	case SCHEDULE_RUNTIME_SIMD:
		return loop_of_runtime_schedule(runtime);
	default:
		return OMP_LOOP;
	}
}

/** The third argument is the schedule. */
#define WRAP_DISPATCH(function)                                                                    \
	GOMP_WRAPPER(void, function, LLVM_VERSION, (PARAMS_7))                                     \
	{                                                                                          \
		const struct runtime *runtime = runtime_behind(CALLER, INTERFACE_KMPC);            \
		omp_thread.next_loop_is_dynamic = loop_of(runtime, c) == OMP_DYNAMIC_LOOP;         \
		return NEXT(runtime, function)(ARGS_7);                                            \
	}

WRAP_DISPATCH(__kmpc_dispatch_init_4)
WRAP_DISPATCH(__kmpc_dispatch_init_4u)
WRAP_DISPATCH(__kmpc_dispatch_init_8)
WRAP_DISPATCH(__kmpc_dispatch_init_8u)
