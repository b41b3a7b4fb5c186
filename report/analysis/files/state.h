/* What following the I/O calls (calls.c) leaves for the findings and the table (results.c). */
#pragma once

#include "report/analysis/core/pending_io.h"
#include "report/analysis/core/run.h"

#define TRANSFERS_PER_CALL 2

struct file_use {
	const char *path;
	bool is_storage;
	uint64_t bytes_read, bytes_written, reads, writes, opens, failures, metadata_calls;
	uint64_t time, max_latency, bytes_requested;
	uint64_t requests[SIZE_CLASSES];
};

struct call {
	uint64_t start, hindered, blocked; /**< The thread's clocks at its start. */
	uint32_t file;
	bool has_transferred;
	uint64_t transfers, bytes;
	unsigned pending_count;
	struct transfer pending[TRANSFERS_PER_CALL];
};

/** The calls of one context, or of one function from one line. */
struct call_site {
	uint64_t calls, transfers, bytes;
	uint64_t time, own_time;	/**< The second is without waits for a CPU or for a peer. */
	uint64_t busy_time, busy_since; /**< With any thread in it. */
	/** The time of the latest totals, and the sum and the most that one thread had in them. */
	uint64_t totals_at, thread_sum, most_of_thread;
	uint32_t totals_location;
	uint64_t hidden_preempted, hidden_blocked; /**< Still to be taken from its own time. */
	bool waits_for_peer;
	uint32_t callers, context;
	uint32_t line; /**< Its index among the lines, once the events have ended. */
};

typedef ARRAY(struct call) calls;
typedef ARRAY(struct call_site) call_sites;

struct state {
	struct run *run;
	ARRAY(struct file_use) files; /**< By file, until the events have ended. */
	calls *open;		      /**< By location. Signal handlers and libraries nest them. */
	struct hash_map asynchronous; /**< Those that outlast their call. */
	ARRAY(uint32_t) call_site_numbers; /**< By context, plus one. */
	call_sites call_sites;
	struct hash_map file_times; /**< By call site and file. */
};

void files_finish(struct state *io);
void files_add_tables(struct state *io, struct run *run);
