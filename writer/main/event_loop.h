/* The main thread's loop: empties perf's buffers and answers the program until the run is over. */
#pragma once

#include "writer/main/run_info.h"
#include "writer/main/session.h"

#define STATUS_UNKNOWN (-1)

struct run_end {
	bool started; /**< false if the launcher could not exec the program. */
	int wait_status;
	size_t survivors;
	struct cpu_times first_times, last_times;
};

struct run_end event_loop_run(struct session *session);
