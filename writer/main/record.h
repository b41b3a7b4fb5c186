/* One run, from its first perf event to its summary. */
#pragma once

#include "collectors/collector.h"

/** @return false after printing an error. */
bool record(enum run_mode mode, int first_pid);
