/* Wrappers of loops, sections, single, barriers and cancellation. */
#include "ompt/gomp/schedule.h"

/** The functions that hand out the next piece of work need no wrapper. */
#define WRAP_START(function, version, arity, construct)                                            \
	GOMP_WRAPPER(long, function, version, (PARAMS_##arity))                                    \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		omp_thread.after_single = false;                                                   \
		if (runtime_is_recorded(runtime))                                                  \
			omp_enter(construct, CALLER);                                              \
		else                                                                               \
			omp_thread.next_loop_is_dynamic = (construct) == OMP_DYNAMIC_LOOP;         \
		return NEXT(runtime, function)(ARGS_##arity);                                      \
	}

/** The second version and number of arguments are those with unsigned long long bounds. */
#define WRAP_LOOP(form, version, arity, ull_version, ull_arity, construct)                         \
	WRAP_START(GOMP_loop_##form, version, arity, construct)                                    \
	WRAP_START(GOMP_loop_ull_##form, ull_version, ull_arity, construct)

WRAP_LOOP(static_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_LOOP)
WRAP_LOOP(dynamic_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(guided_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(runtime_start, "GOMP_1.0", 5, "GOMP_2.0", 6, RUNTIME_LOOP)
WRAP_LOOP(ordered_static_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_LOOP)
WRAP_LOOP(ordered_dynamic_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(ordered_guided_start, "GOMP_1.0", 6, "GOMP_2.0", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(ordered_runtime_start, "GOMP_1.0", 5, "GOMP_2.0", 6, RUNTIME_LOOP)
WRAP_LOOP(nonmonotonic_dynamic_start, "GOMP_4.5", 6, "GOMP_4.5", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(nonmonotonic_guided_start, "GOMP_4.5", 6, "GOMP_4.5", 7, OMP_DYNAMIC_LOOP)
WRAP_LOOP(nonmonotonic_runtime_start, "GOMP_5.0", 5, "GOMP_5.0", 6, RUNTIME_LOOP)
WRAP_LOOP(maybe_nonmonotonic_runtime_start, "GOMP_5.0", 5, "GOMP_5.0", 6, RUNTIME_LOOP)
WRAP_LOOP(doacross_static_start, "GOMP_4.5", 5, "GOMP_4.5", 5, OMP_LOOP)
WRAP_LOOP(doacross_dynamic_start, "GOMP_4.5", 5, "GOMP_4.5", 5, OMP_DYNAMIC_LOOP)
WRAP_LOOP(doacross_guided_start, "GOMP_4.5", 5, "GOMP_4.5", 5, OMP_DYNAMIC_LOOP)
WRAP_LOOP(doacross_runtime_start, "GOMP_4.5", 4, "GOMP_4.5", 4, RUNTIME_LOOP)

#define WRAP_ANY_SCHEDULE(function, arity, argument)                                               \
	WRAP_START(function, "GOMP_5.0", arity, loop_of_schedule_argument(runtime, argument))

WRAP_ANY_SCHEDULE(GOMP_loop_start, 9, d)
WRAP_ANY_SCHEDULE(GOMP_loop_ordered_start, 9, d)
WRAP_ANY_SCHEDULE(GOMP_loop_doacross_start, 8, c)
WRAP_ANY_SCHEDULE(GOMP_loop_ull_start, 10, e)
WRAP_ANY_SCHEDULE(GOMP_loop_ull_ordered_start, 10, e)
WRAP_ANY_SCHEDULE(GOMP_loop_ull_doacross_start, 8, c)

WRAP_START(GOMP_sections_start, "GOMP_1.0", 1, OMP_SECTIONS)
WRAP_START(GOMP_sections2_start, "GOMP_5.0", 3, OMP_SECTIONS)

WRAP_BEFORE(GOMP_loop_end_nowait, "GOMP_1.0", (void), (), omp_leave(OMP_LOOP))
WRAP_BEFORE(GOMP_sections_end_nowait, "GOMP_1.0", (void), (), omp_leave(OMP_SECTIONS))

/** A barrier also ends the worksharing construct before it. */
#define WRAP_BARRIER_WITH(function, version, parameters, arguments, kind)                          \
	GOMP_WRAPPER(long, function, version, parameters)                                          \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		if (!runtime_is_recorded(runtime))                                                 \
			return NEXT(runtime, function) arguments;                                  \
		enum omp_construct construct = kind;                                               \
		omp_enter(construct, CALLER);                                                      \
		long cancelled = NEXT(runtime, function) arguments;                                \
		omp_leave(construct);                                                              \
		omp_thread.after_single = false;                                                   \
		return cancelled;                                                                  \
	}
#define WRAP_BARRIER(function, version, kind) WRAP_BARRIER_WITH(function, version, (void), (), kind)
WRAP_BARRIER(GOMP_loop_end, "GOMP_1.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(GOMP_loop_end_cancel, "GOMP_4.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(GOMP_sections_end, "GOMP_1.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(GOMP_sections_end_cancel, "GOMP_4.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(GOMP_barrier, "GOMP_1.0", omp_thread.after_single ? OMP_IMPLICIT_BARRIER : OMP_BARRIER)
WRAP_BARRIER(GOMP_barrier_cancel, "GOMP_4.0",
	     omp_thread.after_single ? OMP_IMPLICIT_BARRIER : OMP_BARRIER)

/** From GCC 17 on, a barrier is told its kind. The lower ones are implicit. */
#define BARRIER_EXPLICIT 2
#define WRAP_BARRIER_OF_KIND(function)                                                             \
	WRAP_BARRIER_WITH(function, "GOMP_6.0.2", (int told), (told),                              \
			  told == BARRIER_EXPLICIT ? OMP_BARRIER : OMP_IMPLICIT_BARRIER)
WRAP_BARRIER_OF_KIND(GOMP_barrier_ext)
WRAP_BARRIER_OF_KIND(GOMP_barrier_cancel_ext)

GOMP_WRAPPER(bool, GOMP_single_start, "GOMP_1.0", (void))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_single_start)();
	bool executes = NEXT(runtime, GOMP_single_start)();
	/* For the others, this ends an earlier single that had no barrier. */
	if (executes)
		omp_enter(OMP_SINGLE, CALLER);
	else
		omp_leave(OMP_SINGLE);
	omp_thread.after_single = true;
	return executes;
}

/** All but the executing thread wait in here for its values. */
GOMP_WRAPPER(void *, GOMP_single_copy_start, "GOMP_1.0", (void))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_single_copy_start)();
	omp_enter(OMP_IMPLICIT_BARRIER, CALLER);
	void *values = NEXT(runtime, GOMP_single_copy_start)();
	omp_leave(OMP_IMPLICIT_BARRIER);
	if (!values)
		omp_enter(OMP_SINGLE, CALLER);
	omp_thread.after_single = true;
	return values;
}

WRAP_BEFORE(GOMP_single_copy_end, "GOMP_1.0", (void *values), (values), omp_leave(OMP_SINGLE))

GOMP_WRAPPER(bool, GOMP_cancel, "GOMP_4.0", (int construct, bool requested))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_cancel)(construct, requested);
	bool cancelled = NEXT(runtime, GOMP_cancel)(construct, requested);
	if (cancelled && requested) {
		omp_enter(OMP_CANCEL, CALLER);
		omp_leave(OMP_CANCEL);
	}
	return cancelled;
}
