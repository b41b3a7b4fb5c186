/* The kinds of finding, and which are worth the user's attention. */
#include <stdarg.h>

#include "report/analysis/topic.h"

#define LEAST_COST (10 * NS_PER_MS)
#define LEAST_SHARE 0.05
#define BUSY_NODE "busy_node"

static const struct {
	const char *name, *title, *advice;
} kinds[] = {
	[FINDING_LOAD_IMBALANCE] = { "load_imbalance", "Load imbalance",
				     "Share the work more evenly, for a loop with "
				     "schedule(dynamic) or schedule(guided)." },
	[FINDING_SERIAL_CODE] = { "serial_code", "Serial code",
				  "Parallelize or shorten this code: more threads cannot speed it "
				  "up." },
	[FINDING_LOCK_CONTENTION] = { "lock_contention", "Lock contention",
				      "Do less while holding the lock, or replace it with a "
				      "reduction or data for each thread." },
	[FINDING_FINE_REGIONS] = { "fine_regions", "Parallel region too fine",
				   "Parallelize an outer loop, so that threads do more work "
				   "between two barriers." },
	[FINDING_FINE_TASKS] = { "fine_tasks", "Tasks too fine",
				 "Give each task more work, with a cutoff or a larger grainsize." },
	[FINDING_OVERSUBSCRIPTION] = { "oversubscription", "More threads than CPUs",
				       "Start fewer threads, or check the CPU binding that the job "
				       "was given." },
	[FINDING_MIGRATION] = { "migration", "Migrating threads",
				"Pin each thread to a CPU, with OMP_PROC_BIND=true or taskset." },
	[FINDING_TINY_IO] = { "tiny_io", "Tiny I/O requests",
			      "Move 64 KiB or more in each call: buffer the data, and flush less "
			      "often." },
	[FINDING_SLOW_IO] = { "slow_io", "Slow I/O",
			      "Make fewer of these calls, overlap them with work, or use faster "
			      "storage." },
	[FINDING_SLOW_RANK] = { "slow_rank", "Slow rank",
				"Share the work more evenly among the ranks. If it is even, check "
				"that rank's node and CPU binding." },
	[FINDING_IDLE_DEVICE] = { "idle_device", "Idle device",
				  "Move the host's work to the device, or let the two overlap: "
				  "launch earlier, and synchronize later." },
	[FINDING_HEAVY_TRANSFERS] = { "heavy_transfers", "Transfers outweigh kernels",
				      "Keep the data on the device between kernels, or copy from "
				      "pinned memory while kernels run." },
	[FINDING_TINY_KERNELS] = { "tiny_kernels", "Kernels too small",
				   "Give each launch more work, fuse kernels, or launch them as a "
				   "graph." },
	[FINDING_DOMINANT_KERNEL] = { "dominant_kernel", "One kernel takes most of the run",
				      "Tune this kernel first; the vendor's kernel profiler shows "
				      "what limits it." },
	[FINDING_DYNAMIC_IMBALANCE] = { "load_imbalance", "Load imbalance",
					"The threads take work as they become free, but some "
					"pieces "
					"are too large: make the chunks or tasks smaller, or start "
					"the largest first." },
	[FINDING_BUSY_NODE] = { BUSY_NODE, "Other work took the CPUs",
				"This is no fault of the code. Run again on CPUs that nothing else "
				"uses before you compare times." },
};

bool is_worth_finding(const struct analysis *analysis, uint64_t cost)
{
	return cost >= LEAST_COST && ratio(cost, analysis->undisturbed_duration, 0) >= LEAST_SHARE;
}

void add_finding(struct analysis *analysis, enum finding_kind kind, uint64_t cost,
		 struct place place, const char *format, ...)
{
	if (!is_worth_finding(analysis, cost))
		return;
	char evidence[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(evidence, sizeof(evidence), format, arguments);
	va_end(arguments);
	array_append(&analysis->findings,
		     (struct finding){ kinds[kind].name, kinds[kind].title, kinds[kind].advice,
				       xstrdup(evidence), place,
				       min_u64(cost, recorded_time(analysis)), NO_RANK });
}

/** A busy node is nothing to change in the program, so it comes last. */
static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = !strcmp(a->kind, BUSY_NODE) - !strcmp(b->kind, BUSY_NODE);
	return order ? order : descending(a->cost, b->cost);
}

void rank_findings(struct analysis *analysis)
{
	array_sort(&analysis->findings, compare_findings);
}
