/* Takes batches of blocks to the file on a thread of its own, so a slow disk delays nobody. */
#pragma once

#include <pthread.h>

#include "writer/spool/file.h"

#define OUTPUT_QUEUE_LENGTH 16

struct spool_output {
	struct spool_file file;

	pthread_t thread;
	bool running;
	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t changed;
	struct bytes queue[OUTPUT_QUEUE_LENGTH];
	size_t submitted, written;
	bool stopping;
};

/** Writes the file's header. @return false, with errno set. */
bool spool_output_init(struct spool_output *output, int fd, uint64_t limit);
/**
 * Swaps a batch, whose numbers and checksums are not filled in yet, for an empty one. Waits while
 * the queue is full.
 */
void spool_output_submit(struct spool_output *output, struct bytes *batch);
/** Writes the queue, then a last batch, and leaves no thread and no memory behind. */
void spool_output_finish(struct spool_output *output, struct bytes *batch);
