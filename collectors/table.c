#include "collectors/collector.h"

/* CMake defines COLLECTORS as X(name) for each add_collector(name). */
#define X(name) extern const struct collector name##_collector;
COLLECTORS
#undef X

#define X(name) &name##_collector,
const struct collector *const collector_table[] = { COLLECTORS NULL };
