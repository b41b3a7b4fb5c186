#include "collectors/accelerators/backend.h"

/* X(name) stands for name_backend. */
// clang-format off
#define BACKENDS(X) \
	X(nvidia) \
	X(amd) \
	X(openmp) \
	/* Each on a line of its own. */
// clang-format on

#define DECLARE(name) extern const struct backend name##_backend;
#define ROW(name) &name##_backend,

BACKENDS(DECLARE)

const struct backend *const backend_table[] = { BACKENDS(ROW) NULL };
