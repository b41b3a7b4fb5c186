#include "collectors/counters/topdown.h"

bool topdown_resolve_leader(const struct event *event, struct event *ret)
{
	const char *name = event->name, *word = strcasestr(name, "topdown-");
	const char *pmu = event->encodings.items[0].pmu;
	if (!word || !pmu)
		return false;
	/* Earlier processors count their topdown events like any others. */
	AUTO_FREE char *terms = read_text(PMU_FOLDER "/%s/events/slots", pmu);
	if (!terms)
		return false;
	AUTO_FREE char *slots =
		xasprintf("%.*sslots%s", (int)(word - name), name, word + strcspn(word, ":/"));
	AUTO_FREE char *error = event_resolve_in(PMU_FOLDER, slots, ret);
	return !error;
}
