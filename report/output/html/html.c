/* The HTML report: the files of page/, which the build has joined, around one JSON object. */
#include "report/output/html/parts.h"
#include "report/output/json.h"
#include "report/output/request.h"

#define DATA_MARK "<!--data-->"

__asm__(".pushsection .rodata\n"
	"page_template: .incbin \"" PAGE_TEMPLATE "\"\n"
	".byte 0\n"
	".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

static void write_page(const struct request *request, const struct run *run,
		       const struct timeline *timeline)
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
	json_run(&json, "analysis", run, false);
	json_tables(&json, run);
	json_timeline(&json, timeline);
	json_flame(&json, run);
	json_sources(&json, run);
	json_end_object(&json);

	fputs(mark + strlen(DATA_MARK), request->output);
}

bool write_html(const struct request *request)
{
	/* It lasts until the program exits, as the run does. */
	static struct timeline timeline;
	timeline_init(&timeline, request->trace, &request->selection);
	const struct run *run =
		analyse_request(request, &(struct observer){ timeline_add, &timeline });
	if (!run)
		return false;
	timeline_finish(&timeline);
	write_page(request, run, &timeline);
	return true;
}
