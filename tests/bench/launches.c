/* launches COUNT: what a back end does for each launch, without any vendor's own work. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/accelerator_api.h"

/** Kernels are reported this many at a time, the last one first. */
#define BATCH 1000

int main(int argc, char **argv)
{
	accelerator_api_getter *find =
		(accelerator_api_getter *)dlsym(RTLD_DEFAULT, ACCELERATOR_API_SYMBOL);
	const struct accelerator_api *tracer =
		find ? find(ACCELERATOR_API_VERSION, ACCELERATOR_OPENMP) : NULL;
	if (!tracer || argc != 2)
		return 1;
	static struct activity kernels[BATCH];
	uint64_t count = strtoull(argv[1], NULL, 10), start = tracer->now();
	for (uint64_t id = 1; id <= count; id++) {
		struct runtime_call call = { id, .starts_work = true };
		tracer->call_begin(ACCELERATOR_OPENMP, &call, "launch");
		tracer->call_end(ACCELERATOR_OPENMP);
		uint64_t now = tracer->now();
		kernels[(id - 1) % BATCH] = (struct activity){ now, now + 1, id, .stream = id % 4 };
		for (size_t i = id % BATCH ? 0 : BATCH; i-- > 0;)
			tracer->activity(ACCELERATOR_OPENMP, &kernels[i], "_Z5saxpyifPfS_");
	}
	printf("seconds %f\n", (double)(tracer->now() - start) / NS_PER_S);
	return 0;
}
