/* launches COUNT: what a back end does for each launch, without any vendor's own work. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/accelerator_port.h"

/** Kernels are reported this many at a time, the last one first. */
#define BATCH 1000

int main(int argc, char **argv)
{
	port_function *find = (port_function *)dlsym(RTLD_DEFAULT, PORT_FUNCTION);
	const struct accelerator_port *port = find ? find(PORT_VERSION, ACCELERATOR_OPENMP) : NULL;
	if (!port || argc != 2)
		return 1;
	static struct activity kernels[BATCH];
	uint64_t count = strtoull(argv[1], NULL, 10), start = port->now();
	for (uint64_t id = 1; id <= count; id++) {
		struct runtime_call call = { id, .starts_work = true };
		port->call_begin(ACCELERATOR_OPENMP, &call, "launch");
		port->call_end(ACCELERATOR_OPENMP);
		uint64_t now = port->now();
		kernels[(id - 1) % BATCH] = (struct activity){ now, now + 1, id, .stream = id % 4 };
		for (size_t i = id % BATCH ? 0 : BATCH; i-- > 0;)
			port->activity(ACCELERATOR_OPENMP, &kernels[i], "_Z5saxpyifPfS_");
	}
	printf("seconds %f\n", (double)(port->now() - start) / NS_PER_S);
	return 0;
}
