#include "report/output/request.h"

#include "base/log.h"

struct run *analyse_request(const struct request *request, const struct observer *observer)
{
	struct run *baseline = NULL;
	if (request->baseline) {
		/* A thread id means nothing in another run. */
		struct selection selection = request->selection;
		selection.tid = 0;
		baseline = run_analyse(request->baseline, &selection, NULL, NULL);
		if (!baseline)
			return NULL;
		if (!baseline->listed_threads && !baseline->recorded_cpus)
			log_warning("the baseline has no thread to compare with; --from, --to and "
				    "--rank apply to it too");
	}
	struct run *run = run_analyse(request->trace, &request->selection, baseline, observer);
	if (run)
		run->shows_libraries = request->shows_libraries;
	return run;
}
