/* Takes batches of blocks to the file on a thread of its own, so a slow disk delays nobody. */
#pragma once

#include <pthread.h>

#include "writer/spool/block.h"

#define OUTPUT_QUEUE_LENGTH 16

struct spool_output {
	int fd;
	uint64_t size; /**< Of the file, up to the end of its last whole block. */
	_Atomic int error;
	_Atomic uint64_t dropped_events;

	pthread_t thread;
	bool running;
	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t changed;
	struct bytes queue[OUTPUT_QUEUE_LENGTH];
	size_t submitted, written;
	bool stopping;
};

/** Writes the file's header. @return false, with errno set. */
bool spool_output_init(struct spool_output *output, int fd);
/**
 * Swaps a batch, whose checksums are not filled in yet, for an empty one. Waits while the queue
 * is full.
 */
void spool_output_submit(struct spool_output *output, struct bytes *batch);
/** Replaces a block that is in the file by one of the same size. */
bool spool_output_rewrite(const struct spool_output *output, struct bytes *block, uint64_t offset);
/** Writes the queue, then a last batch, and leaves no thread and no memory behind. */
void spool_output_finish(struct spool_output *output, struct bytes *batch);
