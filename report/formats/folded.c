/* One line for each call path, as flame graph tools read it. */
#include <inttypes.h>

#include "report/formats/call_path.h"
#include "report/formats/printer.h"
#include "report/formats/terminal.h"

/** The caller frees it. */
static char *frame_name(const char *name)
{
	char *safe = printable(name);
	for (char *separator = safe; (separator = strchr(separator, ';'));)
		*separator = ':';
	return safe;
}

/** The device, the host's path to the launch, and the activity. The caller frees it. */
static char *device_frames(const struct analysis *analysis, const struct device_path *path)
{
	const struct trace *trace = analysis->trace;
	ARRAY(uint32_t) regions = { 0 };
	for (uint32_t at = path->context; at != NONE; at = trace->contexts.items[at].parent)
		if (!analysis_is_thread_root(analysis, at))
			array_append(&regions, trace->contexts.items[at].region);
	AUTO_FREE char *device =
		frame_name(analysis->accelerators.devices.items[path->device].name);
	char *text = xasprintf("[%s]", device);
	while (regions.count) {
		AUTO_FREE char *before = text;
		AUTO_FREE char *name =
			frame_name(trace->regions.items[regions.items[--regions.count]].name);
		text = xasprintf("%s;%s", before, name);
	}
	array_free(&regions);
	return text;
}

/** A device's time is counted in the host's unit, so that widths can be compared. */
static void put_device_paths(FILE *output, const struct analysis *analysis)
{
	struct string_set lines = { 0 };
	ARRAY(uint64_t) times = { 0 };
	array_for_each (path, &analysis->accelerators.paths) {
		uint64_t time = path->activities.time + path->samples.time;
		if (!time)
			continue;
		AUTO_FREE char *line = device_frames(analysis, path);
		uint32_t number = string_set_add(&lines, line, strlen(line));
		array_cover(&times, number);
		times.items[number] += time;
	}
	uint64_t unit = NS_PER_US;
	if (analysis_has_samples(analysis))
		unit = is_time(analysis->measure)
			       ? analysis->trace->sample_period
			       : recorded_time(analysis) / analysis->whole.samples;
	unit = max_u64(unit, 1);
	for (size_t i = 0; i < times.count; i++) {
		uint64_t count = (times.items[i] + unit / 2) / unit;
		if (count)
			fprintf(output, "%s %" PRIu64 "\n", lines.strings.items[i].text, count);
	}
	string_set_free(&lines);
	array_free(&times);
}

static void put_paths(FILE *output, const struct analysis *analysis,
		      const struct analysis *baseline)
{
	(void)baseline;
	call_path frames = { 0 };
	AUTO_FREE char **names = xcalloc(analysis->paths.count + 1, sizeof(char *));
	for (size_t i = 0; i < analysis->paths.count; i++) {
		const struct path *path = &analysis->paths.items[i];
		names[i] = frame_name(path->name);
		uint64_t count = analysis_has_samples(analysis) ? path->self.samples
								: path->self.amount / NS_PER_US;
		if (!count)
			continue;
		list_frames(analysis, path, &frames);
		array_for_each (frame, &frames) {
			fputs(names[*frame - analysis->paths.items], output);
			fputc(*frame == path ? ' ' : ';', output);
		}
		fprintf(output, "%" PRIu64 "\n", count);
	}
	for (size_t i = 0; i < analysis->paths.count; i++)
		free(names[i]);
	array_free(&frames);
	put_device_paths(output, analysis);
}

bool write_folded(const struct request *request)
{
	return analyse_and_print(request, put_paths);
}
