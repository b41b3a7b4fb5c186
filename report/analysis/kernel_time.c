/*
 * An ordinary user gets no samples in the kernel, only a gap in them. Two things show who has
 * caused a gap: a sampled page fault, and a sample at the return of a system call. Each claims the
 * latest gaps of its thread, up to what it could plausibly have taken.
 */
#include "report/analysis/kernel_time.h"

#include "report/analysis/core/scopes.h"
#include "report/analysis/cpu_time.h"
#include "report/analysis/wall_clock.h"

#define LONGEST_FAULT (16 * NS_PER_US)
/** The kernel maps the pages around one of a file too. */
#define LONGEST_FILE_FAULT (40 * NS_PER_US)
/** In periods of the one sample that shows the calls. */
#define LONGEST_CALLS 16
/** Older gaps have another cause. */
#define GAP_LIFETIME (100 * NS_PER_MS)
/** Pages that are touched once seldom have so many samples among a period's worth of them. */
#define MOST_SAMPLES_OF_NEW_PAGES 3

struct kernel_thread {
	uint64_t gap, gap_at;
	uint64_t running_at_sample, period;
	uint64_t counted; /**< The part of the gap since that sample that page faults have found. */
	uint64_t sampled; /**< The time of samples in the kernel that were in no system call. */
};

/** What one context claims for one cause. */
struct claim {
	uint32_t context;
	enum kernel_cause cause;
	uint64_t gap, gap_wall;
	uint64_t sampled_wall;
};

struct state {
	struct run *run;
	struct kernel_thread *threads; /**< By location. */
	ARRAY(struct claim) claims;
	struct hash_map claim_numbers;
	struct hash_map samples_of_pages; /**< By process and group of pages. */
	ARRAY(uint32_t) user_contexts;	  /**< By context: its innermost outside the kernel. */
	struct kernel_times times;
};

static bool init(struct state *kernel, struct run *run)
{
	kernel->run = run;
	kernel->threads = THREAD_ARRAY(run, struct kernel_thread);
	return run->trace->sample_is_timed;
}

static uint32_t outside_kernel(struct state *kernel, uint32_t context)
{
	while (kernel->user_contexts.count <= context) {
		uint32_t next = (uint32_t)kernel->user_contexts.count,
			 parent = parent_context(kernel->run, next);
		bool is_inside =
			parent != NONE && !strcmp(binary_at(kernel->run, next), "[kernel]");
		uint32_t user = is_inside ? kernel->user_contexts.items[parent] : next;
		array_append(&kernel->user_contexts, user);
	}
	return kernel->user_contexts.items[context];
}

/** Recorded calls, waits and lo2s account for their own time. */
static bool is_programs_work(struct run *run, uint32_t context)
{
	uint32_t scope = scope_at(run, context);
	return kind_of(run, context) != REGION_TRACER && !is_in_mpi(run, context) &&
	       !waits_at(run, context, false) &&
	       (scope == NONE || !waits_for_device(kind_of(run, scope)));
}

static void add_claim(struct state *kernel, uint32_t context, enum kernel_cause cause, uint64_t gap,
		      uint64_t sampled)
{
	if (!is_programs_work(kernel->run, context))
		return;
	size_t index = index_in_map(&kernel->claim_numbers, context, cause);
	array_cover(&kernel->claims, index);
	struct claim *claim = &kernel->claims.items[index];
	uint32_t threads = working_threads(kernel->run);
	*claim = (struct claim){ context, cause, claim->gap + gap, claim->gap_wall + gap / threads,
				 claim->sampled_wall + sampled / threads };
}

static uint64_t take_up_to(uint64_t *time, uint64_t most)
{
	uint64_t taken = min_u64(*time, most);
	*time -= taken;
	return taken;
}

static void add_gap(struct kernel_thread *thread, uint64_t now, uint64_t gap, uint64_t lifetime)
{
	if (now > thread->gap_at + lifetime)
		thread->gap = thread->sampled = 0;
	thread->gap_at = now;
	thread->gap = min_u64(thread->gap, lifetime) + gap;
}

static void on_sample(struct state *kernel, const struct event *event)
{
	const struct run *run = kernel->run;
	const struct current_sample *sample = &run->sample;
	uint32_t context = outside_kernel(kernel, event->id);
	bool is_in_call = run->trace->contexts.items[context].trait == CODE_SYSTEM_CALL;
	struct kernel_thread *thread = &kernel->threads[event->location];
	uint64_t missed = excess(sample->missed, thread->counted);
	thread->counted = 0;
	thread->period = sample->time;
	thread->running_at_sample =
		thread_clock(&run->threads[event->location], THREAD_RUNNING, event->time);
	if (likely(!missed && !is_in_call && context == event->id) ||
	    !run->threads[event->location].is_listed)
		return;
	uint64_t lifetime = GAP_LIFETIME * event->weight;
	add_gap(thread, event->time, missed, lifetime);
	if (is_in_call)
		add_claim(kernel, context, CAUSE_SYSTEM_CALL,
			  take_up_to(&thread->gap, LONGEST_CALLS * sample->time), sample->time);
	else if (context != event->id)
		thread->sampled = min_u64(thread->sampled, lifetime) + sample->time;
}

static enum kernel_cause cause_of_fault(struct state *kernel, const struct event *event)
{
	if (event->file != NONE)
		return CAUSE_MAPPED_FILE;
	uint64_t process = kernel->run->trace->locations.items[event->location].process;
	uint64_t group = event->page / max_u64(event->period, 1),
		 key = process << 32 | (uint32_t)event->period;
	add_to_map(&kernel->samples_of_pages, key, group, 1);
	return hash_map_get(&kernel->samples_of_pages, key, group) > MOST_SAMPLES_OF_NEW_PAGES
		       ? CAUSE_REFAULT
		       : CAUSE_FIRST_TOUCH;
}

static void on_page_fault(struct state *kernel, const struct event *event)
{
	enum kernel_cause cause = cause_of_fault(kernel, event);
	uint64_t most =
		event->period * (cause == CAUSE_MAPPED_FILE ? LONGEST_FILE_FAULT : LONGEST_FAULT);
	struct kernel_thread *thread = &kernel->threads[event->location];
	/* A thread that does little but fault may have no sample for a long time. */
	uint64_t running =
		thread_clock(&kernel->run->threads[event->location], THREAD_RUNNING, event->time);
	uint64_t unsampled =
		excess(running, thread->running_at_sample + thread->counted + 2 * thread->period);
	thread->counted += unsampled;
	add_gap(thread, event->time, unsampled, GAP_LIFETIME + most);
	uint64_t gap = take_up_to(&thread->gap, most);
	uint32_t context = parent_context(kernel->run, event->id);
	add_claim(kernel, context == NONE ? event->id : context, cause, gap,
		  take_up_to(&thread->sampled, most));
	kernel->times.faults[cause] += event->period;
	if (event->file != NONE)
		add_to_context(&kernel->times.faults_by_file, event->file, event->period);
}

static bool may_be_claimed(const struct unsampled_time *part)
{
	return part->name && !strcmp(part->name, KERNEL_NAME) && part->context != NONE &&
	       !part->waits && !part->is_at_line;
}

/** Gaps also hold the time of I/O calls, so claims get no more than their region has in the kernel.
 */
static void finish(struct state *kernel)
{
	struct run *run = kernel->run;
	unsampled_times *unsampled = unsampled_times_of(run);
	struct hash_map claimed = { 0 }, granted = { 0 };
	array_for_each (claim, &kernel->claims)
		add_to_map(&claimed, scope_at(run, claim->context), 0, claim->gap);
	array_for_each (part, unsampled)
		if (may_be_claimed(part))
			add_to_map(
				&granted, part->context, 0,
				take_up_to(&part->time, hash_map_get(&claimed, part->context, 0)));
	array_keep_if(part, unsampled, part->time);
	array_for_each (claim, &kernel->claims) {
		uint32_t scope = scope_at(run, claim->context);
		double share = ratio(hash_map_get(&granted, scope, 0),
				     hash_map_get(&claimed, scope, 0), 0);
		add_to_context(&kernel->times.wall[claim->cause], claim->context,
			       scale(claim->gap_wall, share) + claim->sampled_wall);
		if (scale(claim->gap, share))
			array_append(unsampled,
				     (struct unsampled_time){
					     claim->context,
					     claim->cause == CAUSE_SYSTEM_CALL ? KERNEL_NAME
									       : PAGE_FAULTS_NAME,
					     scale(claim->gap, share), .is_at_line = true });
	}
	hash_map_free(&claimed);
	hash_map_free(&granted);
}

const struct analysis kernel_time_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_SAMPLE] = on_sample, [EVENT_PAGE_FAULT] = on_page_fault },
	.finish = finish,
};

const struct kernel_times *kernel_times_of(const struct run *run)
{
	return &run_state(run, &kernel_time_analysis)->times;
}
