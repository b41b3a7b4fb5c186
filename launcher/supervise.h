/* Stands in for the program towards whoever started lo2s-run: signals, stops and the end. */
#pragma once

#include "launcher/child.h"
#include "protocol/launch.h"

struct run {
	struct child program, probe;
	struct child writer; /**< Counts as ended where the program is an MPI launcher. */
	struct writer_ready ready;
	bool wait_children;
	int stop_request; /**< The job-control signal that no SIGCONT has yet followed, or 0. */
};

/** Returns when the program and the writer have ended. Call it with all signals blocked. */
void supervise(struct run *run);

/** Ends this process with the same status or signal. */
void exit_like(int wait_status) __attribute__((noreturn));
