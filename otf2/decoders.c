#include "otf2/decoders.h"

#include "base/thread.h"

struct decoders {
	pthread_mutex_t lock;
	pthread_cond_t asked, done;
	struct decoding queue; /**< The head of a ring. */
	bool is_stopping;
	ARRAY(pthread_t) threads;
};

/** The caller holds the lock, which is free meanwhile. */
static void decode(struct decoders *decoders, struct decoding *decoding)
{
	decoding->previous->next = decoding->next;
	decoding->next->previous = decoding->previous;
	decoding->state = DECODING_BEGUN;
	pthread_mutex_unlock(&decoders->lock);
	location_reader_refill(&decoding->reader, decoding->records);
	if (!decoding->keeps_file_open)
		location_reader_close_file(&decoding->reader);
	pthread_mutex_lock(&decoders->lock);
	decoding->state = DECODING_DONE;
	pthread_cond_signal(&decoders->done);
}

static void decode_first_or_wait(struct decoders *decoders, pthread_cond_t *condition)
{
	if (decoders->queue.next != &decoders->queue)
		decode(decoders, decoders->queue.next);
	else
		pthread_cond_wait(condition, &decoders->lock);
}

static void *work(void *argument)
{
	struct decoders *decoders = argument;
	pthread_mutex_lock(&decoders->lock);
	while (!decoders->is_stopping)
		decode_first_or_wait(decoders, &decoders->asked);
	pthread_mutex_unlock(&decoders->lock);
	return NULL;
}

struct decoders *decoders_start(size_t threads)
{
	struct decoders *decoders = xcalloc(1, sizeof(*decoders));
	pthread_mutex_init(&decoders->lock, NULL);
	pthread_cond_init(&decoders->asked, NULL);
	pthread_cond_init(&decoders->done, NULL);
	decoders->queue.previous = decoders->queue.next = &decoders->queue;
	for (pthread_t thread;
	     decoders->threads.count < threads && !thread_start(&thread, work, decoders);)
		array_append(&decoders->threads, thread);
	return decoders;
}

void decoders_ask(struct decoders *decoders, struct decoding *decoding)
{
	pthread_mutex_lock(&decoders->lock);
	decoding->state = DECODING_ASKED;
	decoding->previous = decoders->queue.previous;
	decoding->next = &decoders->queue;
	decoding->previous->next = decoding->next->previous = decoding;
	pthread_mutex_unlock(&decoders->lock);
	pthread_cond_signal(&decoders->asked);
}

void decoders_await(struct decoders *decoders, struct decoding *decoding)
{
	pthread_mutex_lock(&decoders->lock);
	if (decoding->state == DECODING_ASKED)
		decode(decoders, decoding);
	while (decoding->state != DECODING_DONE)
		decode_first_or_wait(decoders, &decoders->done);
	pthread_mutex_unlock(&decoders->lock);
}

void decoders_stop(struct decoders *decoders)
{
	pthread_mutex_lock(&decoders->lock);
	decoders->is_stopping = true;
	pthread_mutex_unlock(&decoders->lock);
	pthread_cond_broadcast(&decoders->asked);
	array_for_each (thread, &decoders->threads)
		pthread_join(*thread, NULL);
	array_free(&decoders->threads);
	free(decoders);
}
