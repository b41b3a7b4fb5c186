#include "report/analysis/analyses.h"

#include "otf2/stream.h"
#include "report/analysis/core/findings.h"
#include "report/analysis/core/pauses.h"
#include "report/analysis/core/user_code.h"

/*
 * Each line names a `const struct analysis NAME_analysis`. Their tables appear in this order, and
 * each sees what those before it have made of an event. The first six have no tables; they keep
 * the clocks and weights that the others use.
 */
/* clang-format off */
#define ANALYSES(X)                                                                                \
	X(folded_scopes)                                                                           \
	X(cpu_time)                                                                                \
	X(scheduling)                                                                              \
	X(kernel_time)                                                                             \
	X(profile)                                                                                 \
	X(own_code)                                                                                \
	X(wall_clock)                                                                              \
	X(waits)                                                                                   \
	X(library_calls)                                                                           \
	X(kernel_findings)                                                                         \
	X(locks)                                                                                   \
	X(sleeping)                                                                                \
	X(slow_code)                                                                               \
	X(comparison)                                                                              \
	X(mpi)                                                                                     \
	X(ranks)                                                                                   \
	X(mpi_tables)                                                                              \
	X(accelerators)                                                                            \
	X(functions)                                                                               \
	X(instructions)                                                                            \
	X(call_tree)                                                                               \
	X(call_paths)                                                                              \
	X(blocked_table)                                                                           \
	X(user_regions)                                                                            \
	X(threads)                                                                                 \
	X(cpus)                                                                                    \
	X(openmp)                                                                                  \
	X(files)                                                                                   \
	X(syscalls)                                                                                \
	X(block_devices)                                                                           \
	X(counters)                                                                                \
	X(energy)                                                                                  \
	X(metrics)                                                                                 \
	X(contention)                                                                              \
	X(folded_table)
/* clang-format on */

#define DECLARE(name) extern const struct analysis name##_analysis;
#define ADDRESS(name) &name##_analysis,
ANALYSES(DECLARE)
static const struct analysis *const analyses[] = { ANALYSES(ADDRESS) };

/** With so many, the analyses' state outgrows the cache, and each event is another thread's. */
#define MANY_LOCATIONS 1000
#define PREFETCH_DISTANCE 8
#define CACHE_LINE_SIZE 64

struct handler {
	event_handler *take;
	struct state *state;
};

/** The active analyses that want events. */
struct dispatch {
	struct analysis_instance filters[COUNT_OF(analyses)];
	size_t filter_count;
	struct handler handlers[EVENT_KINDS][COUNT_OF(analyses) + 1]; /**< A NULL ends a list. */
};

static void start_analysis(struct run *run, struct dispatch *dispatch,
			   const struct analysis *analysis)
{
	struct analysis_instance instance = { analysis, .state = xcalloc(1, analysis->state_size) };
	instance.is_active = !analysis->init || analysis->init(instance.state, run);
	array_append(&run->analyses, instance);
	if (!instance.is_active)
		return;
	if (analysis->filter)
		dispatch->filters[dispatch->filter_count++] = instance;
	for (size_t kind = 0; kind < EVENT_KINDS; kind++) {
		struct handler *slot = dispatch->handlers[kind];
		while (slot->take)
			slot++;
		*slot = (struct handler){ analysis->on[kind], instance.state };
	}
}

static void call_handlers(const struct dispatch *dispatch, enum event_kind kind,
			  const struct event *event)
{
	for (const struct handler *handler = dispatch->handlers[kind]; handler->take; handler++)
		handler->take(handler->state, event);
}

static void take_event(struct run *run, const struct dispatch *dispatch, const struct event *event)
{
	run->now = event->time;
	struct event changed;
	if (unlikely(dispatch->filter_count || run->pauses)) {
		changed = *event;
		for (size_t i = 0; i < dispatch->filter_count; i++) {
			const struct analysis_instance *instance = &dispatch->filters[i];
			if (!instance->analysis->filter(instance->state, &changed))
				return;
		}
		if (run->pauses)
			changed.time = time_without_pauses(run, &changed);
		event = &changed;
	}
	call_handlers(dispatch, event->kind, event);
	if (unlikely(run->hidden.time)) {
		call_handlers(dispatch, EVENT_HIDDEN_OFF_CPU, event);
		run->hidden.time = 0;
	}
}

static inline __attribute__((always_inline)) void prefetch_thread(const struct run *run,
								  uint32_t location)
{
	if (location == NONE)
		return;
	__builtin_prefetch(&run->trace->locations.items[location]);
	array_for_each (array, &run->thread_arrays) {
		const char *item = array->items + location * array->item_size;
		for (size_t offset = 0; offset < array->item_size; offset += CACHE_LINE_SIZE)
			__builtin_prefetch(item + offset);
		__builtin_prefetch(item + array->item_size - 1);
	}
}

static bool read_events(struct run *run, struct trace *trace, const struct observer *observer)
{
	AUTO_FREE struct dispatch *dispatch = xcalloc(1, sizeof(*dispatch));
	for (size_t i = 0; i < COUNT_OF(analyses); i++)
		start_analysis(run, dispatch, analyses[i]);
	struct stream *stream = stream_open(trace, &run->selection);
	for (const struct event *event; (event = stream_next(stream));) {
		if (trace->locations.count > MANY_LOCATIONS)
			prefetch_thread(run, stream_later_location(stream, PREFETCH_DISTANCE));
		take_event(run, dispatch, event);
		if (observer)
			observer->take(observer->state, run, event);
	}
	return stream_close(stream);
}

static void finish_analyses(struct run *run)
{
	user_code_create(run);
	pauses_finish(run);
	array_for_each (instance, &run->analyses)
		if (instance->is_active && instance->analysis->finish)
			instance->analysis->finish(instance->state);
	finish_findings(run);
	array_for_each (instance, &run->analyses)
		if (instance->analysis->add_tables)
			instance->analysis->add_tables(instance->state, run);
}

struct run *run_analyse(struct trace *trace, const struct selection *selection,
			const struct run *baseline, const struct observer *observer)
{
	/* The list keeps the runs reachable, so that leak checkers report only real leaks. */
	static ARRAY(struct run *) runs;
	struct run *run = xcalloc(1, sizeof(*run));
	array_append(&runs, run);
	run_init(run, trace, selection);
	run->baseline = baseline;
	pauses_init(run);
	if (!read_events(run, trace, observer))
		return NULL;
	finish_analyses(run);
	return run;
}
