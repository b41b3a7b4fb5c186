/* The HTML report: the files of page/, which the build has joined, around one JSON object. */
#include "report/analysis/topic.h"
#include "report/formats/json.h"
#include "report/formats/printer.h"
#include "report/html/parts.h"
#include "report/request.h"

#define DATA_MARK "<!--data-->"
#define LIST_LIMIT 10000

__asm__(".pushsection .rodata\n"
	"page_template: .incbin \"" PAGE_TEMPLATE "\"\n"
	".byte 0\n"
	".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

static bool read_events(const struct request *request, struct analysis *analysis,
			struct timeline *timeline)
{
	struct stream *stream = stream_open(request->trace, &request->selection);
	for (const struct event *event; (event = stream_next(stream));) {
		analysis_take(analysis, event);
		if (likely(!analysis->occupancy) || !is_left_out_cpu(analysis, event->location))
			timeline_add(timeline, event);
	}
	if (!stream_close(stream))
		return false;
	analysis_finish(analysis);
	timeline_finish(timeline);
	return true;
}

static void shorten(struct json_writer *json, const char *list, size_t *count)
{
	if (*count <= LIST_LIMIT)
		return;
	json_unsigned(json, list, *count - LIST_LIMIT);
	*count = LIST_LIMIT;
}

/* The analysis without the tails of its long lists, and how many items each has lost. */
static void json_shortened(struct json_writer *json, const struct analysis *analysis,
			   const struct analysis *baseline)
{
	struct analysis view = *analysis;
	json_begin_object(json, "omitted_rows");
	/* A comparison would take a function that is left out for one that never ran. */
	if (!baseline)
		shorten(json, "functions", &view.functions.count);
	shorten(json, "lines", &view.lines.count);
	shorten(json, "instructions", &view.instructions.count);
	shorten(json, "user-regions", &view.user_regions.count);
	shorten(json, "cpu-processes", &view.system.processes.count);
	shorten(json, "files", &view.files.count);
	shorten(json, "counters-threads", &view.counters.tables[BY_THREAD].count);
	shorten(json, "counters-regions", &view.counters.tables[BY_REGION].count);
	shorten(json, "counters-functions", &view.counters.tables[BY_FUNCTION].count);
	shorten(json, "metrics", &view.metrics.count);
	static const char *const device_tables[OPERATION_TABLES] = {
		[KERNELS] = "kernels",
		[TRANSFER_LINES] = "transfer-lines",
		[IDLE_GAPS] = "gaps",
		[RUNTIME_CALLS] = "runtime-calls",
		[DEVICE_FUNCTIONS] = "device-functions",
		[KERNEL_LINES] = "kernel-lines",
		[TRANSFERS] = "transfers",
		[DEVICE_LINES] = "device-lines",
	};
	for (size_t i = 0; i < OPERATION_TABLES; i++)
		shorten(json, device_tables[i], &view.accelerators.tables[i].count);
	json_end_object(json);
	json_analysis(json, "analysis", &view, baseline);
}

static void write_page(const struct request *request, const struct analysis *analysis,
		       const struct analysis *baseline, const struct timeline *timeline)
{
	const char *mark = strstr(page_template, DATA_MARK);
	fwrite(page_template, 1, (size_t)(mark - page_template), request->output);

	uint64_t from = request->selection.from;
	uint64_t to = min_u64(request->selection.to, request->trace->duration);
	struct json_writer json = { .output = request->output };
	json_begin_object(&json, NULL);
	json_unsigned(&json, "from", from);
	json_unsigned(&json, "to", to);
	json_bool(&json, "is_part", from || to < request->trace->duration);
	json_shortened(&json, analysis, baseline);
	json_timeline(&json, timeline);
	json_flame(&json, analysis);
	json_sources(&json, analysis);
	json_end_object(&json);

	fputs(mark + strlen(DATA_MARK), request->output);
}

bool write_html(const struct request *request)
{
	struct analysis *baseline;
	if (!analyse_baseline(request, &baseline))
		return false;
	struct analysis *analysis = analysis_create(request->trace, &request->selection);
	struct timeline timeline;
	timeline_init(&timeline, request->trace, request->selection.from);
	bool is_read = read_events(request, analysis, &timeline);
	if (is_read)
		write_page(request, analysis, baseline, &timeline);
	timeline_deinit(&timeline);
	analysis_destroy(analysis);
	analysis_destroy(baseline);
	return is_read;
}
