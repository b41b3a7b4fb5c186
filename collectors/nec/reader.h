/* The writer's end of lo2s-nec-reader. */
#pragma once

#include "collectors/nec/protocol.h"

struct reader {
	int pid; /**< 0 if there is none. */
	int socket;
};

/**
 * The process dies with the calling thread.
 *
 * @return NULL, or the cause and the remedy. The caller frees it.
 */
char *reader_start(struct reader *reader, struct survey *ret);
/** @return false if the process has died or hangs. It is then stopped. */
bool reader_ask(struct reader *reader, struct request request, struct reply *ret);
void reader_stop(struct reader *reader);
