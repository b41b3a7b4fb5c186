/* The rows of --check for samples and scheduling. */
#pragma once

#include "collectors/collector.h"

void perf_check(check_printer *print);
