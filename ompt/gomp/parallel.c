/* Wrappers of the functions that fork a team. */
#include "ompt/gomp/schedule.h"
#include "ompt/teams.h"

#define NOTHING_COMBINED OMP_PARALLEL
#define MAX_OPEN_REGIONS 256

typedef void body_function(void *data);

struct region {
	void *reductions; /**< libgomp looks for them in the first word of a region's data. */
	body_function *body;
	void *data;
	const struct runtime *runtime;
	enum omp_construct combined; /**< What libgomp begins for each member before the body. */
	uint64_t team;
};

GOMP_LOOK_UP(int, omp_get_thread_num, (void));
GOMP_LOOK_UP(int, omp_get_num_threads, (void));

OWN_CALLS static void begin_member(const struct region *region)
{
	const struct runtime *runtime = region->runtime;
	gomp_team_runtime = runtime;
	omp_team_begin(region->team, (uint32_t)NEXT(runtime, omp_get_thread_num)(),
		       (uint32_t)NEXT(runtime, omp_get_num_threads)());
	omp_thread.after_single = false;
	if (region->combined != NOTHING_COMBINED)
		omp_enter(region->combined, NULL);
}

/** libgomp makes no call for the closing barrier: it lasts from the body's return to the join. */
static void run_member(void *data)
{
	const struct region *region = data;
	begin_member(region);
	region->body(region->data);
	omp_enter(OMP_IMPLICIT_BARRIER, NULL);
}

struct outer_state {
	const struct runtime *runtime;
	bool after_single;
};

static inline struct outer_state fork_region(struct region *region, unsigned threads)
{
	region->team = omp_team_number(region);
	omp_fork(region->team, threads, function_code(region->body), false);
	return (struct outer_state){ gomp_team_runtime, omp_thread.after_single };
}

static inline void join_region(struct outer_state outer)
{
	omp_join();
	gomp_team_runtime = outer.runtime;
	omp_thread.after_single = outer.after_single;
}

/** gcc's code may run on a runtime with OMPT. */
static void pass_to_tool(const struct runtime *runtime, body_function *body,
			 enum omp_construct combined)
{
	gomp_team_runtime = runtime;
	if (runtime->has_ompt)
		runtime_before_fork(runtime, body, combined == OMP_DYNAMIC_LOOP);
}

/* The recording is a function of its own, so that the wrapper can leave by a jump. */
#define WRAP_PARALLEL(function, version, arity, construct, first_word)                             \
	GOMP_WRAPPER(unsigned, function, version,                                                  \
		     (body_function * body, void *data, unsigned threads, PARAMS_##arity));        \
	__attribute__((noinline)) static unsigned record_##function(                               \
		body_function *body, void *data, unsigned threads, PARAMS_##arity)                 \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(body);                                  \
		struct region region = { first_word, body, data, runtime, construct, 0 };          \
		struct outer_state outer = fork_region(&region, threads);                          \
		unsigned result =                                                                  \
			NEXT(runtime, function)(run_member, &region, threads, ARGS_##arity);       \
		join_region(outer);                                                                \
		return result;                                                                     \
	}                                                                                          \
	unsigned wrap_##function(body_function *body, void *data, unsigned threads,                \
				 PARAMS_##arity)                                                   \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(body);                                  \
		if (runtime_is_recorded(runtime))                                                  \
			return record_##function(body, data, threads, ARGS_##arity);               \
		pass_to_tool(runtime, body, construct);                                            \
		return NEXT(runtime, function)(body, data, threads, ARGS_##arity);                 \
	}

WRAP_PARALLEL(GOMP_parallel, "GOMP_4.0", 1, NOTHING_COMBINED, NULL)
WRAP_PARALLEL(GOMP_parallel_reductions, "GOMP_5.0", 1, NOTHING_COMBINED, *(void **)data)
WRAP_PARALLEL(GOMP_parallel_sections, "GOMP_4.0", 2, OMP_SECTIONS, NULL)

#define WRAP_PARALLEL_LOOP(schedule, version, arity, construct)                                    \
	WRAP_PARALLEL(GOMP_parallel_loop_##schedule, version, arity, construct, NULL)
WRAP_PARALLEL_LOOP(static, "GOMP_4.0", 5, OMP_LOOP)
WRAP_PARALLEL_LOOP(dynamic, "GOMP_4.0", 5, OMP_DYNAMIC_LOOP)
WRAP_PARALLEL_LOOP(guided, "GOMP_4.0", 5, OMP_DYNAMIC_LOOP)
WRAP_PARALLEL_LOOP(runtime, "GOMP_4.0", 4, RUNTIME_LOOP)
WRAP_PARALLEL_LOOP(nonmonotonic_dynamic, "GOMP_4.5", 5, OMP_DYNAMIC_LOOP)
WRAP_PARALLEL_LOOP(nonmonotonic_guided, "GOMP_4.5", 5, OMP_DYNAMIC_LOOP)
WRAP_PARALLEL_LOOP(nonmonotonic_runtime, "GOMP_5.0", 4, RUNTIME_LOOP)
WRAP_PARALLEL_LOOP(maybe_nonmonotonic_runtime, "GOMP_5.0", 4, RUNTIME_LOOP)

/*
 * Before gcc 4.9, the forking thread calls the body itself, between a start and an end. The region
 * must then be kept somewhere else than on a wrapper's stack.
 */
static struct open_region {
	_Atomic bool taken;
	struct region region;
	struct outer_state outer;
	struct open_region *enclosing;
	unsigned depth;
} open_regions[MAX_OPEN_REGIONS];

static THREAD_LOCAL struct open_region *innermost_open;
static THREAD_LOCAL unsigned open_depth; /**< Counts unrecorded ones too. */

static struct open_region *open_region(const struct region *region, unsigned threads)
{
	open_depth++;
	for (size_t i = 0; i < MAX_OPEN_REGIONS && runtime_is_recorded(region->runtime); i++) {
		struct open_region *open = &open_regions[i];
		if (atomic_exchange(&open->taken, true))
			continue;
		open->region = *region;
		open->enclosing = innermost_open;
		open->depth = open_depth;
		open->outer = fork_region(&open->region, threads);
		innermost_open = open;
		return open;
	}
	return NULL;
}

#define WRAP_PARALLEL_START(function, construct, parameters, arguments)                            \
	GOMP_WRAPPER(void, function, "GOMP_1.0", parameters)                                       \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(body);                                  \
		struct open_region *open = open_region(                                            \
			&(struct region){ NULL, body, data, runtime, construct, 0 }, threads);     \
		body = open ? run_member : body;                                                   \
		data = open ? &open->region : data;                                                \
		NEXT(runtime, function) arguments;                                                 \
		if (open)                                                                          \
			begin_member(&open->region);                                               \
	}
#define WRAP_COMBINED_START(function, construct, arity)                                            \
	WRAP_PARALLEL_START(function, construct,                                                   \
			    (body_function * body, void *data, unsigned threads, PARAMS_##arity),  \
			    (body, data, threads, ARGS_##arity))

WRAP_PARALLEL_START(GOMP_parallel_start, NOTHING_COMBINED,
		    (body_function * body, void *data, unsigned threads), (body, data, threads))
WRAP_COMBINED_START(GOMP_parallel_sections_start, OMP_SECTIONS, 1)
WRAP_COMBINED_START(GOMP_parallel_loop_static_start, OMP_LOOP, 4)
WRAP_COMBINED_START(GOMP_parallel_loop_dynamic_start, OMP_DYNAMIC_LOOP, 4)
WRAP_COMBINED_START(GOMP_parallel_loop_guided_start, OMP_DYNAMIC_LOOP, 4)
WRAP_COMBINED_START(GOMP_parallel_loop_runtime_start, RUNTIME_LOOP, 3)

GOMP_WRAPPER(void, GOMP_parallel_end, "GOMP_1.0", (void))
{
	struct open_region *open = innermost_open;
	bool recorded = open && open->depth == open_depth;
	open_depth--;
	if (!recorded)
		return NEXT(runtime_of(CALLER), GOMP_parallel_end)();
	innermost_open = open->enclosing;
	omp_enter(OMP_IMPLICIT_BARRIER, NULL);
	NEXT(open->region.runtime, GOMP_parallel_end)();
	join_region(open->outer);
	open->taken = false;
}
