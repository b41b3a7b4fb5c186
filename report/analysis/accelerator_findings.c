/* Idle devices, costly transfers, and kernels that are too small or take most of the run. */
#include "report/analysis/offload.h"
#include "report/analysis/units.h"

#define MANY_LAUNCHES 1000
#define TINY_KERNEL (10 * NS_PER_US)

typedef uint64_t path_measure(const struct device_path *path);

static uint64_t long_gaps_before(const struct device_path *path)
{
	return path->gaps.time - path->activities.launch_delay;
}

static uint64_t host_time_in(const struct device_path *path)
{
	return path->host_time;
}

static uint64_t transfer_time_in(const struct device_path *path)
{
	return path->is_transfer ? path->activities.time : 0;
}

/** The user's line that has the most of something on one device, or an empty one. */
static struct charge largest_line(struct analysis *analysis, size_t device, path_measure *measure)
{
	struct row_builder builder = { 0 };
	array_for_each (path, &analysis->accelerators.paths)
		if (path->device == device && measure(path))
			add_to_row(analysis, &builder, "", launch_place(analysis, path->context),
				   &(struct operations){ .time = measure(path) });
	operation_rows rows = take_rows(&builder);
	struct charge largest = { users_place(analysis, NONE), 0 };
	if (rows.count)
		largest = (struct charge){ rows.items[0].place, rows.items[0].sums.time };
	array_free(&rows);
	return largest;
}

static void find_idle_device(struct analysis *analysis)
{
	const struct accelerator_results *results = &analysis->accelerators;
	AUTO_FREE uint64_t *idle = xcalloc(results->devices.count + 1, sizeof(*idle));
	array_for_each (path, &results->paths)
		idle[path->device] += long_gaps_before(path);
	uint64_t cost = 0;
	size_t worst = 0;
	for (size_t i = 0; i < results->devices.count; i++) {
		const struct accelerator_use *use = &results->devices.items[i];
		if (idle[i] > (use->busy + use->gap_time) / 2 && idle[i] > cost) {
			cost = idle[i];
			worst = i;
		}
	}
	if (!is_worth_finding(analysis, cost))
		return;
	const struct accelerator_use *use = &results->devices.items[worst];
	struct charge launch = largest_line(analysis, worst, long_gaps_before);
	struct charge host = largest_line(analysis, worst, host_time_in);
	/* A preempted host lengthens the gaps, but not its samples. */
	bool computes = ratio(host.amount, cost, 0) >=
			ratio(analysis->undisturbed_duration, recorded_time(analysis), 1) / 2;
	AUTO_FREE char *launcher = describe_place(launch.place);
	AUTO_FREE char *meanwhile =
		computes ? xasprintf(" Meanwhile the host computed for %s at this line.",
				     say_time(host.amount).text)
			 : xstrdup("");
	add_finding(analysis, FINDING_IDLE_DEVICE, cost, computes ? host.place : launch.place,
		    "%s was idle for %s of the %s from its first activity to its last; for %s, it "
		    "waited for work from %s.%s",
		    use->name, say_time(use->gap_time).text,
		    say_time(use->busy + use->gap_time).text, say_time(launch.amount).text,
		    launcher, meanwhile);
}

static void find_heavy_transfers(struct analysis *analysis)
{
	const struct accelerator_results *results = &analysis->accelerators;
	const struct accelerator_use *worst = NULL;
	uint64_t cost = 0;
	array_for_each (use, &results->devices) {
		uint64_t exposed = use->busy - use->kernel_time;
		if (exposed > use->kernel_time && exposed > cost) {
			cost = exposed;
			worst = use;
		}
	}
	if (!worst || !is_worth_finding(analysis, cost))
		return;
	struct charge line =
		largest_line(analysis, (size_t)(worst - results->devices.items), transfer_time_in);
	add_finding(analysis, FINDING_HEAVY_TRANSFERS, cost, line.place,
		    "%s ran kernels for %s, and only moved data for %s. The transfers of this line "
		    "took %s.",
		    worst->name, say_time(worst->kernel_time).text, say_time(cost).text,
		    say_time(line.amount).text);
}

/** Devices work side by side, so the run pays for one's share of a sum over them. */
static void find_tiny_kernels(struct analysis *analysis, size_t devices)
{
	struct operations all = { 0 };
	const struct operation_row *worst = NULL;
	array_for_each (row, &analysis->accelerators.tables[KERNEL_LINES]) {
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
	add_finding(analysis, FINDING_TINY_KERNELS, all.launch_delay / devices, worst->place,
		    "%s kernels ran for %s on average, after a mean gap of %s. This line launched "
		    "%s of them: %.200s.",
		    say_count(all.count).text, say_time(mean_time(&all)).text,
		    say_time(all.launch_delay / all.count).text, say_count(worst->sums.count).text,
		    worst->name);
}

/** @param kernel_time The devices' mean, which counts kernels that overlap once. */
static void find_dominant_kernel(struct analysis *analysis, size_t devices, uint64_t kernel_time)
{
	const struct operation_row *top = analysis->accelerators.tables[KERNELS].items;
	uint64_t cost = min_u64(top->sums.time / devices, kernel_time);
	if (cost > recorded_time(analysis) / 2)
		add_finding(analysis, FINDING_DOMINANT_KERNEL, cost, top->place,
			    "%.200s ran %s time%s, for %s on average.", top->name,
			    say_count(top->sums.count).text, plural(top->sums.count),
			    say_time(mean_time(&top->sums)).text);
}

void find_accelerator_faults(struct analysis *analysis)
{
	find_idle_device(analysis);
	find_heavy_transfers(analysis);
	size_t devices = 0;
	uint64_t kernel_time = 0;
	array_for_each (use, &analysis->accelerators.devices) {
		devices += use->kernels != 0;
		kernel_time += use->kernel_time;
	}
	if (!devices)
		return;
	find_tiny_kernels(analysis, devices);
	find_dominant_kernel(analysis, devices, kernel_time / devices);
}
