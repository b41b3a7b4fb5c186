#include "collectors/collector.h"

/* X(name) stands for name_collector. */
// clang-format off
#define COLLECTORS(X) \
	X(nec) \
	X(energy) \
	X(sensors) \
	X(x86_adapt) \
	X(system_counters) \
	X(tracepoints) \
	X(syscalls) \
	X(block_io) \
	X(plugins) \
	/* Each on a line of its own. */
// clang-format on

#define DECLARE(name) extern const struct collector name##_collector;
#define ROW(name) &name##_collector,

COLLECTORS(DECLARE)

const struct collector *const collector_table[] = { COLLECTORS(ROW) NULL };
