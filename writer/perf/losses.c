#include "writer/perf/losses.h"

#include <sys/resource.h>

static unsigned long long soft_limit(__rlimit_resource_t resource)
{
	struct rlimit limit = { 0 };
	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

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
		return xstrdup("threads or processes without the library ended before the writer "
			       "could open their perf events, and have no samples; link "
			       "dynamically and keep LD_PRELOAD");
	case LOSS_MEMORY:
		return xasprintf("threads have no samples or scheduling for lack of locked memory; "
				 "raise ulimit -l (now %llu) or kernel.perf_event_mlock_kb, which "
				 "all runs of a user share",
				 soft_limit(RLIMIT_MEMLOCK) / KIB);
	case LOSS_DESCRIPTORS:
		return xasprintf("threads have no samples or scheduling as the writer ran out of "
				 "descriptors; raise ulimit -Hn (now %llu)",
				 soft_limit(RLIMIT_NOFILE));
	default:
		return xstrdup("threads have no samples or scheduling as perf may not watch them "
			       "(set-user-ID, not dumpable, or another user's); record as root, "
			       "with -u");
	}
}

static void report_notes(struct losses *told, const struct sources *sources, uint64_t time)
{
	struct observations *queue = sources->reader.queue;
	struct observation note = { time, .kind = OBSERVED_NOTE };
	if (sources->reader.throttles && !told->throttling) {
		told->throttling = true;
		observations_add_text(queue, &note,
				      "the kernel paused sampling at times to bound its cost, so "
				      "samples are missing; sample less often",
				      KIB);
	}
	const struct perf_plan *plan = sources->plan;
	if (sources->shortest_stack < plan->events[EVENT_SAMPLER].sample_stack_user &&
	    !told->short_stacks) {
		told->short_stacks = true;
		size_t ample = perf_ample_pages(plan, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
		AUTO_FREE char *text = xasprintf(
			"stack copies were shortened to %zu KiB to fit the locked memory; for "
			"deeper call stacks, raise ulimit -l to %zu",
			sources->shortest_stack / KIB, ample * (size_t)getpagesize() / KIB);
		observations_add_text(queue, &note, text, KIB);
	}
}

void losses_report(struct losses *told, const struct sources *sources, uint64_t time)
{
	const struct roster *roster = sources->roster;
	const uint64_t counts[LOSS_COUNT] = {
		[LOSS_OVERFLOW] =
			max_u64(sources->reader.lost_by_kernel, sources->lost_by_counters),
		[LOSS_BACKLOG] = sources->reader.lost_by_backlog,
		[LOSS_MISSED] = roster->missed,
		[LOSS_MEMORY] = roster->without_memory,
		[LOSS_DESCRIPTORS] = roster->without_descriptors,
		[LOSS_DENIED] = roster->denied,
	};
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (counts[loss] == told->counts[loss])
			continue;
		struct observation seen = { time, .kind = OBSERVED_LOSS,
					    .lost_count = counts[loss] - told->counts[loss] };
		AUTO_FREE char *sentence = explain(loss);
		observations_add_text(sources->reader.queue, &seen, sentence, KIB);
		told->counts[loss] = counts[loss];
	}
	report_notes(told, sources, time);
}
