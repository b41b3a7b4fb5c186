#include "collectors/perf/losses.h"

static char *explain(enum loss loss)
{
	switch (loss) {
	case LOSS_OVERFLOW:
		return xstrdup("perf records found their buffer full; lower --stack-bytes or -F, "
			       "or raise --mmap-pages and ulimit -l");
	case LOSS_BACKLOG:
		return xstrdup("samples and switches came faster than the writer could take them; "
			       "lower --stack-bytes or -F, or leave it a core");
	case LOSS_MISSED:
		return xstrdup("threads or processes ended before the writer could open their perf "
			       "events, and have no samples; keep the writer running, and "
			       "the library in LD_PRELOAD of a dynamically linked program");
	case LOSS_MEMORY:
		return xasprintf("threads have no samples or scheduling for lack of locked memory; "
				 "raise ulimit -l (now %lu) or kernel.perf_event_mlock_kb, which "
				 "all runs of a user share",
				 resource_limit(RLIMIT_MEMLOCK).rlim_cur / KIB);
	case LOSS_DESCRIPTORS:
		return xasprintf("threads have no samples or scheduling as the writer ran out of "
				 "descriptors; raise ulimit -Hn (now %lu)",
				 resource_limit(RLIMIT_NOFILE).rlim_cur);
	default:
		return xstrdup("threads have no samples or scheduling as perf may not watch them "
			       "(set-user-ID, not dumpable, or another user's); record as root, "
			       "with -u");
	}
}

static void report_count(struct losses *told, struct observations *queue, enum loss loss,
			 uint64_t count, uint64_t time)
{
	if (count <= told->counts[loss])
		return;
	AUTO_FREE char *sentence = explain(loss);
	queue_loss(queue, time, count - told->counts[loss], sentence);
	told->counts[loss] = count;
}

void losses_report_reader(struct losses *told, const struct perf_reader *reader, uint64_t lost,
			  uint64_t time)
{
	report_count(told, reader->queue, LOSS_OVERFLOW, max_u64(reader->lost_by_kernel, lost),
		     time);
	report_count(told, reader->queue, LOSS_BACKLOG, reader->lost_by_backlog, time);
	if (reader->throttles && !told->throttling) {
		told->throttling = true;
		queue_note(reader->queue, time,
			   "the kernel paused sampling at times to bound its cost, so "
			   "samples are missing; sample less often");
	}
}

static void report_short_stacks(struct losses *told, const struct event_sets *sets, uint64_t time)
{
	const struct perf_plan *plan = sets->plan;
	if (sets->shortest_stack < plan->events[EVENT_SAMPLER].sample_stack_user &&
	    !told->short_stacks) {
		told->short_stacks = true;
		AUTO_FREE char *ample =
			perf_ample_limit(plan, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
		AUTO_FREE char *text = xasprintf(
			"stack copies were shortened to %zu KiB to fit the locked memory; for "
			"deeper call stacks, raise ulimit -l to %s",
			sets->shortest_stack / KIB, ample);
		queue_note(sets->reader.queue, time, text);
	}
}

void losses_report(struct losses *told, const struct event_sets *sets, uint64_t time)
{
	const struct task_table *tasks = sets->tasks;
	struct observations *queue = sets->reader.queue;
	losses_report_reader(told, &sets->reader, sets->lost_by_counters, time);
	report_count(told, queue, LOSS_MISSED, tasks->missed, time);
	report_count(told, queue, LOSS_MEMORY, tasks->without_memory, time);
	report_count(told, queue, LOSS_DESCRIPTORS, tasks->without_descriptors, time);
	report_count(told, queue, LOSS_DENIED, tasks->denied, time);
	report_short_stacks(told, sets, time);
}
