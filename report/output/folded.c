/* One line for each call path, as flame graph tools read it. */
#include <inttypes.h>

#include "report/analysis/accelerators/accelerators.h"
#include "report/analysis/profile/profile.h"
#include "report/output/request.h"
#include "report/output/terminal.h"

/** The caller frees it. */
static char *frame_name(const char *name)
{
	char *safe = printable(name);
	for (char *separator = safe; (separator = strchr(separator, ';'));)
		*separator = ':';
	return safe;
}

/** The device, the host's call path to the launch, and the activity. The caller frees it. */
static char *device_frames(const struct run *run, const struct device_work *work)
{
	const struct trace *trace = run->trace;
	ARRAY(uint32_t) regions = { 0 };
	for (uint32_t at = work->context; at != NONE; at = trace->contexts.items[at].parent)
		if (!is_thread_root(run, at))
			array_append(&regions, trace->contexts.items[at].region);
	AUTO_FREE char *device = frame_name(accelerators_of(run)->devices.items[work->device].name);
	char *text = xasprintf("[%s]", device);
	while (regions.count) {
		AUTO_FREE char *name =
			frame_name(trace->regions.items[regions.items[--regions.count]].name);
		append_text(&text, ";", name);
	}
	array_free(&regions);
	return text;
}

/** A device's time is counted in the host's unit, so that widths can be compared. */
static void put_device_work(FILE *output, const struct run *run)
{
	struct string_set lines = { 0 };
	ARRAY(uint64_t) times = { 0 };
	array_for_each (work, &accelerators_of(run)->work) {
		uint64_t time = work->activities.time + work->samples.time;
		if (!time)
			continue;
		AUTO_FREE char *line = device_frames(run, work);
		uint32_t number = string_set_add(&lines, line, strlen(line));
		array_cover(&times, number);
		times.items[number] += time;
	}
	uint64_t unit = NS_PER_US;
	if (run->samples)
		unit = is_time(run->measure) ? run->trace->sample_period
					     : recorded_time(run) / run->samples;
	unit = max_u64(unit, 1);
	for (size_t i = 0; i < times.count; i++) {
		uint64_t count = (times.items[i] + unit / 2) / unit;
		if (count)
			fprintf(output, "%s %" PRIu64 "\n", lines.strings.items[i].text, count);
	}
	string_set_free(&lines);
	array_free(&times);
}

static void put_call_paths(FILE *output, const struct run *run)
{
	const struct profile *profile = profile_of(run);
	memory_pool names = { 0 };
	array_for_each (call_path, &profile->call_paths) {
		pool_keep(&names, frame_name(call_path->name));
		uint64_t count =
			run->samples ? call_path->self.samples : call_path->self.amount / NS_PER_US;
		if (!count)
			continue;
		frame_list frames = list_frames(profile, call_path);
		array_for_each (frame, &frames) {
			fputs(names.items[*frame - profile->call_paths.items], output);
			fputc(*frame == call_path ? ' ' : ';', output);
		}
		fprintf(output, "%" PRIu64 "\n", count);
		array_free(&frames);
	}
	pool_free(&names);
}

void print_folded(FILE *output, const struct run *run)
{
	put_call_paths(output, run);
	put_device_work(output, run);
}
