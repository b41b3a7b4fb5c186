#include "writer/spool/output.h"

#include <errno.h>
#include <signal.h>

/** @return How much was written; if not all, errno is set. */
static size_t write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t result =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
		if (result > 0) {
			done += (size_t)result;
		} else if (result == 0) {
			errno = ENOSPC;
			break;
		} else if (errno != EINTR) {
			break;
		}
	}
	return done;
}

bool spool_output_init(struct spool_output *output, int fd)
{
	struct spool_header header = { .version = SPOOL_VERSION };
	memcpy(header.magic, SPOOL_MAGIC, sizeof(header.magic));
	header.checksum = HEADER_CHECKSUM(&header);
	*output = (struct spool_output){ .fd = fd,
					 .size = sizeof(header),
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	return write_at(fd, &header, sizeof(header), 0) == sizeof(header);
}

static void fill_in_checksums(struct bytes *batch)
{
	struct block_header header;
	for (size_t at = 0; at < batch->count; at += sizeof(header) + header.size) {
		uint8_t *block = batch->items + at;
		memcpy(&header, block, sizeof(header));
		header.records_checksum = spool_checksum(block + sizeof(header), header.size);
		header.checksum = HEADER_CHECKSUM(&header);
		memcpy(block, &header, sizeof(header));
	}
}

static void drop_unwritten(struct spool_output *output, const struct bytes *batch, size_t written)
{
	struct block_header header;
	for (size_t at = 0; at < batch->count; at += sizeof(header) + header.size) {
		memcpy(&header, batch->items + at, sizeof(header));
		if (at + sizeof(header) + header.size <= written)
			output->size += sizeof(header) + header.size;
		else
			output->dropped_events += block_event_count(&header);
	}
	/* A reader would count the events of half a block as lost a second time. */
	while (written && ftruncate(output->fd, (off_t)output->size) < 0 && errno == EINTR)
		;
}

static void write_batch(struct spool_output *output, struct bytes *batch)
{
	size_t written = 0;
	if (!output->error) {
		fill_in_checksums(batch);
		written = write_at(output->fd, batch->items, batch->count, output->size);
		if (written < batch->count)
			output->error = errno;
	}
	if (written < batch->count)
		drop_unwritten(output, batch, written);
	else
		output->size += written;
	batch->count = 0;
}

static void *write_queue(void *argument)
{
	struct spool_output *output = argument;
	pthread_mutex_lock(&output->lock);
	while (output->written < output->submitted || !output->stopping) {
		if (output->written == output->submitted) {
			pthread_cond_wait(&output->changed, &output->lock);
			continue;
		}
		struct bytes *batch = &output->queue[output->written % OUTPUT_QUEUE_LENGTH];
		pthread_mutex_unlock(&output->lock);
		write_batch(output, batch);
		pthread_mutex_lock(&output->lock);
		output->written++;
		pthread_cond_signal(&output->changed);
	}
	pthread_mutex_unlock(&output->lock);
	return NULL;
}

static bool start_thread(struct spool_output *output)
{
	/* Signals are for the thread that uses the spool. */
	sigset_t all, previous;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	output->stopping = false;
	output->running = !pthread_create(&output->thread, NULL, write_queue, output);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return output->running;
}

void spool_output_submit(struct spool_output *output, struct bytes *batch)
{
	if (!batch->count)
		return;
	if (!output->running && !start_thread(output)) {
		write_batch(output, batch);
		return;
	}
	pthread_mutex_lock(&output->lock);
	while (output->submitted - output->written == OUTPUT_QUEUE_LENGTH)
		pthread_cond_wait(&output->changed, &output->lock);
	/* While the disk keeps up, one buffer is used over and over. */
	if (output->submitted == output->written)
		output->submitted = output->written = 0;
	struct bytes *slot = &output->queue[output->submitted++ % OUTPUT_QUEUE_LENGTH];
	struct bytes empty = *slot;
	*slot = *batch;
	*batch = empty;
	pthread_cond_signal(&output->changed);
	pthread_mutex_unlock(&output->lock);
}

bool spool_output_rewrite(const struct spool_output *output, struct bytes *block, uint64_t offset)
{
	fill_in_checksums(block);
	return write_at(output->fd, block->items, block->count, offset) == block->count;
}

void spool_output_finish(struct spool_output *output, struct bytes *batch)
{
	if (output->running) {
		pthread_mutex_lock(&output->lock);
		output->stopping = true;
		pthread_cond_signal(&output->changed);
		pthread_mutex_unlock(&output->lock);
		pthread_join(output->thread, NULL);
		output->running = false;
	}
	write_batch(output, batch);
	array_free(batch);
	for (size_t i = 0; i < OUTPUT_QUEUE_LENGTH; i++)
		array_free(&output->queue[i]);
}
