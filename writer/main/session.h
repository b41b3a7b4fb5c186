/* All that one run holds, and how it is set up. */
#pragma once

#include "writer/main/drain_thread.h"
#include "writer/main/folder.h"
#include "writer/main/listener.h"
#include "writer/main/shm_mapping.h"

struct session {
	struct collector_context context;
	int first_pidfd;   /**< Negative before Linux 5.3. */
	int node_claim_fd; /**< Held while this rank records the node; or -1. */

	struct trace_clock clock;
	struct run_plan plan;
	struct collection *collection;
	struct writer_ready ready;
	struct shm_mapping shared;
	struct folder folder;
	struct spool_writer *spool;
	struct listener listener;
	struct drain_thread drain_thread;
};

/** @return false after printing an error. Call session_deinit() in either case. */
bool session_start(struct session *session, enum run_mode mode, int first_pid);
void session_deinit(struct session *session);
