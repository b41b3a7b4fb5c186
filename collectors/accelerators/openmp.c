/* OpenMP offload, as the writer sees it. ompt/target.c records it. */
#include "base/memory.h"
#include "collectors/accelerators/backend.h"

/* Whether the program's runtime reports its targets shows only in the run. */
static char *obstacle(void)
{
	return HAVE_OMPT ? NULL : xstrdup("install libomp-dev, then build lo2s again");
}

const struct backend openmp_backend = { ACCELERATOR_OPENMP, "openmp", .obstacle = obstacle };
