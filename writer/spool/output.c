#include "writer/spool/output.h"

#include <signal.h>

#include "base/thread.h"

bool spool_output_init(struct spool_output *output, int fd, uint64_t limit)
{
	*output = (struct spool_output){ .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	return spool_file_init(&output->file, fd, limit);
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
		spool_file_append(&output->file, batch, false);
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
	output->running = !thread_start(&output->thread, write_queue, output);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return output->running;
}

void spool_output_submit(struct spool_output *output, struct bytes *batch)
{
	if (!batch->count)
		return;
	if (!output->running && !start_thread(output)) {
		spool_file_append(&output->file, batch, false);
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
	spool_file_append(&output->file, batch, true);
	array_free(batch);
	for (size_t i = 0; i < OUTPUT_QUEUE_LENGTH; i++)
		array_free(&output->queue[i]);
}
