/* Idle devices, costly transfers, and kernels that are too small or take most of the run. */
#include "report/analysis/core/findings.h"
#include "report/analysis/accelerators/state.h"

#define MANY_LAUNCHES 1000
#define TINY_KERNEL (10 * NS_PER_US)

typedef uint64_t work_measure(const struct device_work *work);

static const struct finding_kind idle_device_kind = {
	.name = "idle_device",
	.title = "Idle device",
	.advice = "Move the host's work to the device, or let the two overlap: launch earlier, and "
		  "synchronize later.",
};

static const struct finding_kind heavy_transfers_kind = {
	.name = "heavy_transfers",
	.title = "Transfers outweigh kernels",
	.advice = "Keep the data on the device between kernels, or copy from pinned memory while "
		  "kernels run.",
};

static const struct finding_kind tiny_kernels_kind = {
	.name = "tiny_kernels",
	.title = "Kernels too small",
	.advice = "Give each launch more work, fuse kernels, or launch them as a graph.",
};

static const struct finding_kind dominant_kernel_kind = {
	.name = "dominant_kernel",
	.title = "One kernel takes most of the run",
	.advice = "Tune this kernel first; the vendor's kernel profiler shows what limits it.",
};

static uint64_t long_gaps_before(const struct device_work *work)
{
	return work->gaps.time - work->activities.launch_delay;
}

static uint64_t host_time_in(const struct device_work *work)
{
	return work->host_time;
}

static uint64_t transfer_time_in(const struct device_work *work)
{
	return work->is_transfer ? work->activities.time : 0;
}

/** The user's line that has the most of something on one device, or an empty one. */
static struct line_amount largest_line(struct state *offload, size_t device, work_measure *measure)
{
	struct row_builder builder = { 0 };
	array_for_each (work, &offload->results.work)
		if (work->device == device && measure(work))
			add_to_row(offload->run, &builder, "",
				   launch_source(offload, work->context),
				   &(struct operations){ .time = measure(work) });
	operation_rows rows = take_rows(&builder);
	struct line_amount largest = { .source = UNKNOWN_SOURCE };
	if (rows.count)
		largest = (struct line_amount){ rows.items[0].source, rows.items[0].sums.time };
	array_free(&rows);
	return largest;
}

static void find_idle_device(struct state *offload)
{
	struct run *run = offload->run;
	const struct accelerator_results *results = &offload->results;
	AUTO_FREE uint64_t *idle = xcalloc(results->devices.count + 1, sizeof(*idle));
	array_for_each (work, &results->work)
		idle[work->device] += long_gaps_before(work);
	uint64_t cost = 0;
	size_t worst = 0;
	for (size_t i = 0; i < results->devices.count; i++) {
		const struct accelerator_use *use = &results->devices.items[i];
		if (idle[i] > (use->busy + use->gap_time) / 2 && idle[i] > cost) {
			cost = idle[i];
			worst = i;
		}
	}
	if (!is_worth_finding(run, cost))
		return;
	const struct accelerator_use *use = &results->devices.items[worst];
	struct line_amount launch = largest_line(offload, worst, long_gaps_before);
	struct line_amount host = largest_line(offload, worst, host_time_in);
	/* A preempted host lengthens the gaps, but not its samples. */
	bool computes = ratio(host.amount, cost, 0) >=
			ratio(run->undisturbed_duration, recorded_time(run), 1) / 2;
	AUTO_FREE char *launcher = describe_source(launch.source);
	AUTO_FREE char *meanwhile =
		computes ? xasprintf(" Meanwhile the host computed for %s at this line.",
				     say_time(host.amount).text)
			 : xstrdup("");
	add_finding(run, &idle_device_kind, cost, computes ? host.source : launch.source,
		    "%s was idle for %s of the %s from its first activity to its last; for %s, it "
		    "waited for work from %s.%s",
		    use->name, say_time(use->gap_time).text,
		    say_time(use->busy + use->gap_time).text, say_time(launch.amount).text,
		    launcher, meanwhile);
}

static void find_heavy_transfers(struct state *offload)
{
	const struct accelerator_results *results = &offload->results;
	const struct accelerator_use *worst = NULL;
	uint64_t cost = 0;
	array_for_each (use, &results->devices) {
		uint64_t exposed = use->busy - use->kernel_time;
		if (exposed > use->kernel_time && exposed > cost) {
			cost = exposed;
			worst = use;
		}
	}
	if (!worst || !is_worth_finding(offload->run, cost))
		return;
	struct line_amount line =
		largest_line(offload, (size_t)(worst - results->devices.items), transfer_time_in);
	add_finding(offload->run, &heavy_transfers_kind, cost, line.source,
		    "%s ran kernels for %s, and only moved data for %s. The transfers of this line "
		    "took %s.",
		    worst->name, say_time(worst->kernel_time).text, say_time(cost).text,
		    say_time(line.amount).text);
}

/** Devices work side by side, so the run pays for one's share of a sum over them. */
static void find_tiny_kernels(struct state *offload, size_t devices)
{
	struct operations all = { 0 };
	const struct operation_row *worst = NULL;
	array_for_each (row, &offload->results.tables[KERNEL_LINES]) {
		if (mean_time(&row->sums) >= TINY_KERNEL)
			continue;
		all.count += row->sums.count;
		all.time += row->sums.time;
		all.launch_delay += row->sums.launch_delay;
		if (!worst || row->sums.launch_delay > worst->sums.launch_delay)
			worst = row;
	}
	if (!worst || all.count < MANY_LAUNCHES)
		return;
	add_finding(offload->run, &tiny_kernels_kind, all.launch_delay / devices, worst->source,
		    "%s kernels ran for %s on average, after a mean gap of %s. This line launched "
		    "%s of them: %.200s.",
		    say_count(all.count).text, say_time(mean_time(&all)).text,
		    say_time(all.launch_delay / all.count).text, say_count(worst->sums.count).text,
		    worst->name);
}

/** @param kernel_time The devices' mean, which counts kernels that overlap once. */
static void find_dominant_kernel(struct state *offload, size_t devices, uint64_t kernel_time)
{
	const struct operation_row *top = offload->results.tables[KERNELS].items;
	uint64_t cost = min_u64(top->sums.time / devices, kernel_time);
	if (cost > recorded_time(offload->run) / 2)
		add_finding(offload->run, &dominant_kernel_kind, cost, top->source,
			    "%.200s ran %s time%s, for %s on average.", top->name,
			    say_count(top->sums.count).text, plural(top->sums.count),
			    say_time(mean_time(&top->sums)).text);
}

void find_accelerator_faults(struct state *offload)
{
	find_idle_device(offload);
	find_heavy_transfers(offload);
	size_t devices = 0;
	uint64_t kernel_time = 0;
	array_for_each (use, &offload->results.devices) {
		if (use->kernels)
			devices++;
		kernel_time += use->kernel_time;
	}
	if (!devices)
		return;
	find_tiny_kernels(offload, devices);
	find_dominant_kernel(offload, devices, kernel_time / devices);
}
