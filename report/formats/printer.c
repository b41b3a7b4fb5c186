#include "report/formats/printer.h"

#include "base/log.h"
#include "report/analysis/results.h"

bool analyse_baseline(const struct request *request, struct analysis **ret)
{
	/* A thread id means nothing in another run. */
	struct selection selection = request->selection;
	selection.tid = 0;
	*ret = request->baseline ? analysis_run(request->baseline, &selection) : NULL;
	if (*ret && !count_threads(*ret) && !(*ret)->system.cpus.count)
		log_warning("the baseline has no thread to compare with; --from, --to and --rank "
			    "apply to it too");
	return *ret || !request->baseline;
}

bool analyse_and_print(const struct request *request, printer *print)
{
	struct analysis *analysis = analysis_run(request->trace, &request->selection);
	struct analysis *baseline = NULL;
	bool is_complete = analysis && analyse_baseline(request, &baseline);
	if (is_complete)
		print(request->output, analysis, baseline);
	analysis_destroy(analysis);
	analysis_destroy(baseline);
	return is_complete;
}
