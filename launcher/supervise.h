/* Stands in for the program towards whoever started lo2s-run: signals, stops and the end. */
#pragma once

#include "launcher/child.h"
#include "protocol/launch.h"

struct job {
	struct child program, writer, probe;
	struct writer_ready ready;
	bool wait_children;
	int stop_request; /**< The job-control signal that no SIGCONT has yet followed, or 0. */
};

/** Returns when the program and the writer have ended. Call it with all signals blocked. */
void supervise(struct job *job);

/** Ends this process with the same status or signal. */
void exit_like(int wait_status) __attribute__((noreturn));
