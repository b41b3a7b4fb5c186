/* Joules and watts by domain. */
#include <math.h>

#include "report/formats/text.h"

enum {
	MOST_DOMAINS = 16
};

void put_energy(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct energy_results *energy = &analysis->energy;
	if (!energy->domains.count)
		return;
	put_heading(terminal, "Energy, of all that ran on the machine");
	put_row(terminal, "domain", "%12s %10s %10s  ", "joules", "mean W", "peak W");
	size_t shown = min_u64(energy->domains.count, MOST_DOMAINS);
	for (size_t i = 0; i < shown; i++) {
		const struct energy_use *use = &energy->domains.items[i];
		const struct series *series = &analysis->trace->series.items[use->series];
		AUTO_FREE char *name = xasprintf("%s%s%s", series->name, *series->scope ? ", " : "",
						 series->scope);
		put_row(terminal, name, "%12.2f %10.1f %10.1f  ", use->joules, use->mean_watts,
			use->peak_watts);
	}
	put_rest(terminal, energy->domains.count, shown);
	if (!isnan(energy->joules))
		put_row(terminal, "packages and DRAM together", "%12.2f %10.1f %10s  ",
			energy->joules, energy->mean_watts, "");
}
