/* Threads that keep each other waiting at pthread's locks, semaphores and barriers. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/scopes.h"
#include "report/analysis/kernel_time.h"
#include "report/analysis/waits/waits.h"
#include "report/analysis/wall_clock.h"

/** Shorter waits at a barrier are the time that waking a thread takes. */
#define SHORTEST_IMBALANCE (200 * NS_PER_US)
/** A barrier that is passed less often is a signal to start or to end. */
#define FEWEST_BARRIER_WAITS 10
/** A thread that does more than this beside joining others may be the one that feeds them. */
#define MOST_OTHER_ACTIVITY 0.05
/** With less of their time in the kernel, the lock functions mostly find the lock free. */
#define LEAST_CONTENDED_SHARE 0.25
#define MANY_SIGHTINGS 5

struct state {
	struct run *run;
};

/** The waits for one variable, or else at one line. */
struct contended {
	enum wait_reason reason;
	char *variable;
	struct hash_map by_location, by_context, holders;
	uint64_t time, sightings;
	uint64_t sighted_time, holder_blocked;
	double count;
	uint64_t cost;
};

typedef ARRAY(struct contended) contended_list;

static const struct finding_kind lock_kind = {
	.name = "lock_contention",
	.title = "Lock contention",
	.advice = "Do less while holding the lock: move that work outside it, or give each thread "
		  "data of its own.",
	.adds_up = true,
};

static const struct finding_kind barrier_kind = {
	.name = "load_imbalance",
	.title = "Load imbalance",
	.advice = "Share the work before this barrier more evenly, or let each thread take the "
		  "next piece when it is free.",
	.adds_up = true,
};

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

static contended_list group_waits(const struct run *run)
{
	const thread_waits *waits = waits_of(run);
	contended_list groups = { 0 };
	struct string_set keys = { 0 };
	AUTO_FREE uint32_t *group_of = xcalloc(waits->count + 1, sizeof(*group_of));
	array_for_each (wait, waits) {
		if (wait->reason != REASON_LOCK && wait->reason != REASON_SEMAPHORE &&
		    wait->reason != REASON_BARRIER)
			continue;
		char *variable = awaited_variable(run, wait->context);
		struct source_location source = user_source(run, wait->context);
		AUTO_FREE char *key =
			variable ? xasprintf("%d %s", wait->reason, variable)
				 : xasprintf("%d\n%u %s", wait->reason, source.line,
					     source.line ? source.file : source.function);
		uint32_t index = string_set_add(&keys, key, strlen(key));
		array_cover(&groups, index);
		struct contended *group = &groups.items[index];
		free(group->variable);
		group->reason = wait->reason;
		group->variable = variable;
		group_of[wait - waits->items] = index + 1;
		add_to_map(&group->by_location, wait->location, 0, wait->time);
		add_to_map(&group->by_context, wait->context, 0, wait->time);
		group->time += wait->time;
		group->count += wait->count;
	}
	array_for_each (sighting, holder_sightings_of(run)) {
		if (!group_of[sighting->wait] || !groups.items)
			continue;
		struct contended *group = &groups.items[group_of[sighting->wait] - 1];
		add_to_map(&group->holders, sighting->context, 0, sighting->time);
		group->sightings += sighting->count;
		group->sighted_time += sighting->time;
		group->holder_blocked +=
			kind_of(run, sighting->context) == REGION_BLOCKED ? sighting->time : 0;
	}
	string_set_free(&keys);
	return groups;
}

static uint32_t process_at(const struct run *run, uint64_t location)
{
	return run->trace->locations.items[location].process;
}

/** What the threads of one process have done. */
struct process_work {
	uint64_t running, most_running;
	struct lifetime lifetime;
};

static struct process_work *sum_processes(const struct run *run)
{
	struct process_work *processes = RUN_ARRAY(run, processes, struct process_work);
	for (uint32_t i = 0; i < run->trace->locations.count; i++) {
		if (!run->threads[i].is_listed)
			continue;
		struct process_work *work = &processes[process_at(run, i)];
		struct lifetime own = lifetime_of(run, i);
		work->running += run->threads[i].time_in[THREAD_RUNNING];
		work->most_running =
			max_u64(work->most_running, run->threads[i].time_in[THREAD_RUNNING]);
		work->lifetime.begin =
			work->lifetime.end ? min_u64(work->lifetime.begin, own.begin) : own.begin;
		work->lifetime.end = max_u64(work->lifetime.end, own.end);
	}
	return processes;
}

/** What a process could gain at most: its work still has to fit onto its CPUs. */
static uint64_t room_in(const struct run *run, const struct process_work *processes,
			uint32_t process, bool keeps_shares)
{
	const struct process_work *work = &processes[process];
	uint32_t cpus = run->trace->processes.items[process].allowed_cpus;
	uint64_t least = work->running / max_u64(cpus ? cpus : run->cpus, 1);
	uint64_t lifetime = scale(work->lifetime.end - work->lifetime.begin,
				  ratio(run->undisturbed_duration, recorded_time(run), 1));
	return excess(lifetime, max_u64(least, keeps_shares ? work->most_running : 0));
}

/** The time for which the waiters are blocked in something else that the program has asked for. */
static uint64_t other_waiting(const struct run *run, const struct contended *group)
{
	uint64_t time = 0;
	array_for_each (wait, waits_of(run)) {
		if (wait->reason != REASON_UNKNOWN && wait->reason != REASON_TRACER &&
		    hash_map_get(&group->by_location, wait->location, 0))
			time += wait->time;
	}
	return excess(time, group->time);
}

/** The time by which the run would be shorter without these waits. */
static uint64_t cost_of(const struct run *run, const struct contended *group,
			const struct process_work *processes)
{
	uint64_t longest = 0, lifetimes = 0, running = 0, preempted = 0, room = 0, shareable = 0;
	struct lifetime span = { UINT64_MAX, 0 };
	bool is_barrier = group->reason == REASON_BARRIER;
	hash_map_for_each (entry, &group->by_location) {
		struct lifetime own = lifetime_of(run, (uint32_t)entry->key[0]);
		longest = max_u64(longest, entry->value);
		lifetimes += own.end - own.begin;
		span = (struct lifetime){ min_u64(span.begin, own.begin),
					  max_u64(span.end, own.end) };
		running += run->threads[entry->key[0]].time_in[THREAD_RUNNING];
		preempted =
			max_u64(preempted, run->threads[entry->key[0]].time_in[THREAD_PREEMPTED]);
		shareable =
			max_u64(shareable, processes[process_at(run, entry->key[0])].most_running);
		room = max_u64(
			room, room_in(run, processes, process_at(run, entry->key[0]), !is_barrier));
	}
	uint64_t mean = scale(group->time, ratio(excess(span.end, span.begin), lifetimes, 0));
	if (is_barrier) {
		if (group->count < FEWEST_BARRIER_WAITS ||
		    (double)group->time < group->count * (double)SHORTEST_IMBALANCE)
			return 0;
		/* A thread that is always the last is not among the waiters. */
		uint64_t idle = excess(group->by_location.count > 1 ? mean : mean / 2, preempted);
		return min_u64(min_u64(idle, room), shareable);
	}
	/* Only what the waiters do after their wait can overlap with the holder. */
	bool holder_waits = group->holder_blocked > group->sighted_time / 2;
	return min_u64(min_u64(max_u64(longest, mean), room),
		       running + (holder_waits ? other_waiting(run, group) : 0));
}

/** A semaphore is a lock if only its waiters can have posted it. Otherwise they are an idle pool.
 */
static bool is_used_as_lock(const struct run *run, const struct contended *group)
{
	uint64_t others = 0;
	for (uint32_t i = 0; i < run->trace->locations.count; i++)
		if (run->threads[i].is_listed && !hash_map_get(&group->by_location, i, 0))
			others += run->threads[i].time_in[THREAD_RUNNING];
	array_for_each (wait, waits_of(run))
		if (wait->reason != REASON_JOIN && wait->reason != REASON_CHILD &&
		    !hash_map_get(&group->by_context, wait->context, 0))
			others += wait->time;
	return group->by_location.count > 1 &&
	       ratio(others, recorded_time(run), 1) < MOST_OTHER_ACTIVITY;
}

/** By context, the time that threads spend on putting each other to sleep at locks and waking them.
 */
static context_amounts find_handover(struct run *run)
{
	const context_amounts *called = &kernel_times_of(run)->wall[CAUSE_SYSTEM_CALL],
			      *sampled = wall_times_of(run);
	context_amounts times = { 0 };
	uint64_t in_kernel = 0, in_library = 0;
	for (uint32_t i = 0; i < run->trace->contexts.count; i++) {
		uint64_t call = i < called->count ? called->items[i] : 0,
			 own = i < sampled->count ? sampled->items[i] : 0;
		/* The time of a call includes its samples, and those of the kernel below it. */
		if (run->trace->contexts.items[i].trait == CODE_SYSTEM_CALL ||
		    (own && !strcmp(binary_at(run, i), "[kernel]")))
			own = 0;
		if ((!call && !own) || !is_in_lock_function(run, i))
			continue;
		add_to_context(&times, i, call + own);
		in_kernel += call;
		in_library += own;
	}
	if (ratio(in_kernel, in_kernel + in_library, 0) < LEAST_CONTENDED_SHARE)
		array_free(&times);
	return times;
}

static struct line_amount largest_line_in(struct run *run, const struct hash_map *by_context,
					  uint32_t *context_ret)
{
	AUTO_ARRAY context_amounts amounts = { 0 };
	*context_ret = NONE;
	hash_map_for_each (entry, by_context) {
		add_to_context(&amounts, (uint32_t)entry->key[0], entry->value);
		if (*context_ret == NONE || entry->value > amounts.items[*context_ret])
			*context_ret = (uint32_t)entry->key[0];
	}
	return largest_user_line(run, &amounts);
}

static char *describe_holder(struct run *run, const struct contended *group)
{
	uint32_t context;
	struct line_amount line = largest_line_in(run, &group->holders, &context);
	if (!line.amount || (!line.source.line && !*line.source.function))
		return xstrdup("");
	AUTO_FREE char *place = describe_source(line.source);
	AUTO_FREE char *how_often = xasprintf(
		" for %s of that time", say_share(ratio(line.amount, group->sighted_time, 0)).text);
	return xasprintf(" The thread that held it was %s in %s%s.",
			 group->holder_blocked > group->sighted_time / 2 ? "itself blocked"
									 : "working",
			 place, group->sightings >= MANY_SIGHTINGS ? how_often : "");
}

static char *describe_lock(const struct run *run, const struct contended *group, uint32_t context)
{
	const char *call = library_call_at(run, context);
	const char *kind = group->reason == REASON_LOCK	     ? "lock"
			   : group->reason == REASON_BARRIER ? "barrier"
							     : "semaphore";
	if (group->variable)
		return xasprintf("the %s %s", kind, group->variable);
	return *call && !strstr(call, "pthread_") && group->reason == REASON_LOCK
		       ? xasprintf("a lock inside %s", call)
		       : xasprintf("the %s of this line", kind);
}

static void report(struct run *run, const struct contended *group, uint64_t handover)
{
	uint32_t context;
	struct line_amount line = largest_line_in(run, &group->by_context, &context);
	if (context == NONE)
		return;
	AUTO_FREE char *lock = describe_lock(run, group, context);
	AUTO_FREE char *holder = describe_holder(run, group);
	AUTO_FREE char *more = xasprintf(" Handing locks from thread to thread took another %s.",
					 say_time(handover).text);
	add_finding(run, group->reason == REASON_BARRIER ? &barrier_kind : &lock_kind,
		    group->cost + handover, line.source,
		    "%s thread%s waited for %s, for %s in all.%s%s",
		    say_count(group->by_location.count).text, plural(group->by_location.count),
		    lock, say_time(group->time).text, holder,
		    handover > group->cost / 10 ? more : "");
}

static void finish(struct state *state)
{
	struct run *run = state->run;
	if (!waits_of(run)->count)
		return;
	AUTO_ARRAY contended_list groups = group_waits(run);
	AUTO_FREE struct process_work *processes = sum_processes(run);
	AUTO_ARRAY context_amounts handed = find_handover(run);
	AUTO_ARRAY line_amounts handover = sum_by_user_line(run, &handed);
	array_sort_by(&groups, time);
	array_for_each (group, &groups) {
		if (group->reason != REASON_SEMAPHORE || is_used_as_lock(run, group))
			group->cost = cost_of(run, group, processes);
		/* Samples do not tell locks apart, so the one with most waiting has all of this. */
		bool has_handover = group->reason == REASON_LOCK;
		report(run, group, has_handover ? sum_of_lines(&handover) : 0);
		handover.count = has_handover ? 0 : handover.count;
		free(group->variable);
		hash_map_free(&group->by_location);
		hash_map_free(&group->by_context);
		hash_map_free(&group->holders);
	}
	add_finding_of_lines(run, &lock_kind, &handover,
			     "The program spends this time handing locks from thread to thread.");
}

const struct analysis locks_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};
