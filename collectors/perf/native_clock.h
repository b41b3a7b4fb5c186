/*
 * The clock that perf stamps records with unless told otherwise, and the only one with which the
 * kernel uses large PEBS. No system call reads it, so a thread makes a record and looks at its
 * time.
 */
#pragma once

#include "base/util.h"

/** For the calling thread, and for the rest of the run. @return 0 or an errno. */
int native_clock_open(void);
/** Only in the thread that opened it. */
uint64_t native_clock_read(void);
