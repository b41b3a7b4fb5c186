#include "collectors/counters/losses.h"

#include "collectors/events/open.h"
#include "collectors/sink.h"

static const char *const sentences[COUNTER_LOSS_COUNT] = {
	[COUNTERS_MISSED] = "threads or processes ended before the writer could open their "
			    "counters; link dynamically and keep LD_PRELOAD",
	[COUNTERS_NO_DESCRIPTORS] =
		"threads have no counters as the writer ran out of descriptors; "
		"raise ulimit -Hn, or count fewer events",
	[COUNTERS_DENIED] = "threads have no counters as perf may not watch them (set-user-ID, not "
			    "dumpable, or another user's); record as root, with -u",
	[COUNTERS_FAILED] = "threads have no counters as the kernel refused them; count fewer "
			    "events, and see -vv for its reason",
	[COUNTERS_NEVER_RAN] =
		"groups of counters have no readings as the processor never had room for them "
		"while their thread ran; count fewer events, or sample with -e cpu-clock",
	[COUNTERS_OVERFLOW] = "counter readings found their buffer full, which leaves the totals "
			      "right; lower --metric-frequency or raise --metric-count",
	[COUNTERS_LATE] =
		"the counters of threads and processes without the library lack the "
		"moments until the writer found them; link dynamically and keep LD_PRELOAD",
	[COUNTERS_POLLED] = "for lack of locked memory, the writer polled some threads' counters, "
			    "which leaves the totals right; raise ulimit -l",
	[COUNTERS_THROTTLED] =
		"the kernel paused counters at times to bound its cost, so their totals may be too "
		"low; lower --metric-frequency or raise --metric-count",
};

enum counter_loss counter_loss_of(int error)
{
	if (error == ESRCH)
		return COUNTERS_MISSED;
	if (error == EMFILE || error == ENFILE)
		return COUNTERS_NO_DESCRIPTORS;
	return is_denial(error) ? COUNTERS_DENIED : COUNTERS_FAILED;
}

void counter_losses_report(struct counter_losses *losses, struct observations *queue, uint64_t time)
{
	for (enum counter_loss loss = 0; loss < COUNTER_LOSS_COUNT; loss++) {
		bool is_note = loss >= COUNTERS_LATE;
		uint64_t fresh = losses->counts[loss] - losses->told[loss];
		if (!fresh || (is_note && losses->told[loss]))
			continue;
		if (is_note)
			queue_note(queue, time, sentences[loss]);
		else
			queue_loss(queue, time, fresh, sentences[loss]);
		losses->told[loss] = losses->counts[loss];
	}
}
