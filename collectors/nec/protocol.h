/*
 * Between the writer and lo2s-nec-reader, on HELPER_SOCKET. The reader sends a discovery, and then
 * answers each request with a reply.
 */
#pragma once

#include "base/util.h"

#define READER_PROGRAM "lo2s-nec-reader"
#define MAX_ENGINES 32
#define ENGINE_COUNTERS 16

struct discovery {
	char reason[1024]; /**< The cause and the remedy, or empty. */
	int count;
	struct engine_info {
		int number;
		char folder[1024]; /**< In /sys. */
	} engines[MAX_ENGINES];
};

struct request {
	int engine, task;
};

struct reply {
	int error; /**< 0 or an errno. */
	uint64_t counters[ENGINE_COUNTERS];
	uint64_t address;
};
