#include <cstdio>

#include "../../include/lo2s_muse.h"

int main()
{
	lo2s_region_begin("solve");
	lo2s_metric("residual", 0.25);
	lo2s_region_end();
	lo2s_pause();
	lo2s_metric("residual", 1);
	lo2s_resume();
	char *names[2] = {};
	double values[2] = {};
	int named = TauMuseGetMetricsMono(names, 2), read = TauMuseMultipleQuery(values, 2);
	std::printf("%d %d %d %s\n", named, read, values[0] > 0, named > 0 ? names[0] : "none");
}
