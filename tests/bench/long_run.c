// long_run THREADS SECONDS: prints the folder that has the spool of a made-up run.
#include "tests/unit/drain/long_run.h"

int main(int argc, char **argv)
{
	static struct long_run run;
	uint64_t threads = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	if (!threads || threads > RIG_MAX_RINGS)
		return 2;
	long_run_start(&run, (uint32_t)threads, true);
	long_run_until(&run, strtoull(argv[2], NULL, 10));
	long_run_finish(&run);
	return puts(run.rig.folder) < 0;
}
