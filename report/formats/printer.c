#include "report/formats/printer.h"

bool analyse_and_print(const struct request *request, printer *print)
{
	struct analysis *analysis = analysis_run(request->trace, &request->selection);
	struct analysis *baseline = NULL;
	if (analysis && request->baseline) {
		/* A thread id means nothing in another run. */
		struct selection selection = request->selection;
		selection.tid = 0;
		baseline = analysis_run(request->baseline, &selection);
	}
	bool is_complete = analysis && (baseline || !request->baseline);
	if (is_complete)
		print(request->output, analysis, baseline);
	analysis_destroy(analysis);
	analysis_destroy(baseline);
	return is_complete;
}
