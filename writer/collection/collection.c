#include "writer/collection/collection.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "base/thread.h"
#include "writer/collection/sink.h"

#define HEARTBEAT_NS (100 * NS_PER_MS)
#define START_TIMEOUT_NS (20 * NS_PER_S)

struct runner {
	const struct collector *collector;
	struct collection *collection;
	pthread_t thread;
	bool has_thread;
	sem_t step_done; /**< Posted after the opening, and after the first reading. */
	sem_t verdict;	 /**< Posted once may_read is settled. */
	bool may_read;
	int descriptor;
	pthread_mutex_t lock; /**< Held in every call of the collector, and guards these two. */
	void *state;	      /**< NULL once it is closed. */
	uint64_t due;
};

struct collection {
	struct collector_settings settings;
	struct collector_context context;
	struct sink sink;
	int stop_fd;
	ARRAY(struct runner *) runners;
	void (*empty_sink)(void *argument); /**< May be NULL. */
	void *argument;
	bool is_stopping;
	bool has_hung; /**< Then a thread may still use all of this. */
};

static void close_collector(struct runner *runner)
{
	if (runner->state)
		runner->collector->close(runner->state);
	runner->state = NULL;
	runner->due = COLLECTOR_FAILED;
}

/** @return When it is next due, or COLLECTOR_FAILED. */
static uint64_t read_collector(struct runner *runner, bool is_last)
{
	pthread_mutex_lock(&runner->lock);
	if (runner->due != COLLECTOR_FAILED)
		runner->due = runner->collector->read(
			runner->state, trace_time(runner->collection->context.clock), is_last);
	uint64_t due = runner->due;
	pthread_mutex_unlock(&runner->lock);
	return due;
}

/** @return false once the recording is over. */
static bool wait_until(const struct runner *runner, uint64_t due)
{
	struct pollfd inputs[] = { { runner->collection->stop_fd, POLLIN, 0 },
				   { runner->descriptor, POLLIN, 0 } };
	uint64_t now = trace_time(runner->collection->context.clock);
	struct timespec timeout = timespec_from_ns(due - min_u64(due, now));
	ppoll(inputs, COUNT_OF(inputs), due == COLLECTOR_NEVER_DUE ? NULL : &timeout, NULL);
	return !inputs[0].revents;
}

static void read_until_stopped(struct runner *runner)
{
	uint64_t due = read_collector(runner, false);
	sem_post(&runner->step_done);
	while (due != COLLECTOR_FAILED && wait_until(runner, due))
		due = read_collector(runner, false);
	read_collector(runner, true);
}

/** Opens and closes too, as a helper process dies with the thread that has started it. */
static void *run(void *argument)
{
	struct runner *runner = argument;
	const struct collector *collector = runner->collector;
	runner->state = collector->open(&runner->collection->context);
	if (runner->state && collector->descriptor)
		runner->descriptor = collector->descriptor(runner->state);
	sem_post(&runner->step_done);
	while (sem_wait(&runner->verdict))
		;
	if (runner->may_read)
		read_until_stopped(runner);
	pthread_mutex_lock(&runner->lock);
	close_collector(runner);
	pthread_mutex_unlock(&runner->lock);
	return NULL;
}

/** @return false after printing an error; the thread is then left behind. */
static bool await_step(struct runner *runner, const char *step)
{
	const struct collector *collector = runner->collector;
	uint64_t timeout =
		collector->start_timeout_ns ? collector->start_timeout_ns : START_TIMEOUT_NS;
	struct timespec deadline = timespec_from_ns(clock_read(CLOCK_MONOTONIC) + timeout);
	if (!TEMP_FAILURE_RETRY(sem_clockwait(&runner->step_done, CLOCK_MONOTONIC, &deadline)))
		return true;
	log_error("the collector of %s did not %s within %g seconds; check its device, or record "
		  "without it",
		  collector->name, step, (double)timeout / NS_PER_S);
	pthread_detach(runner->thread);
	runner->has_thread = false;
	runner->collection->has_hung = true;
	return false;
}

static bool open_collector(struct collection *collection, const struct collector *collector)
{
	struct runner *runner = xcalloc(1, sizeof(*runner));
	*runner = (struct runner){ collector, collection, .descriptor = -1,
				   .lock = PTHREAD_MUTEX_INITIALIZER, .due = COLLECTOR_NEVER_DUE };
	sem_init(&runner->step_done, 0, 0);
	sem_init(&runner->verdict, 0, 0);
	array_append(&collection->runners, runner);
	if (collection->stop_fd < 0)
		collection->stop_fd = eventfd(0, EFD_CLOEXEC);
	int error = collection->stop_fd < 0 ? errno : 0;
	if (!error)
		error = thread_start(&runner->thread, run, runner);
	if (error) {
		log_error("cannot start a thread for %s: %s; raise ulimit -u, -v and -n",
			  collector->name, strerror(error));
		return false;
	}
	runner->has_thread = true;
	return await_step(runner, "open") && runner->state;
}

struct collection *collection_create(const struct collector *const *table,
				     const struct collector_context *context, struct shm *shm)
{
	struct collection *collection = xcalloc(1, sizeof(*collection));
	*collection = (struct collection){ *context->settings, *context, SINK(shm), .stop_fd = -1 };
	collection->context.settings = &collection->settings;
	collection->context.sink = &collection->sink;
	bool started = true;
	for (; started && *table; table++)
		started = !(*table)->is_wanted(context->settings) ||
			  open_collector(collection, *table);
	array_for_each (runner, &collection->runners) {
		(*runner)->may_read = started;
		sem_post(&(*runner)->verdict);
		if (started)
			started = await_step(*runner, "give its first reading");
	}
	if (started)
		return collection;
	collection_destroy(collection);
	return NULL;
}

void collection_collect(struct collection *collection, struct observations *to)
{
	array_for_each (runner, &collection->runners) {
		if ((*runner)->collector->is_merged && (*runner)->has_thread &&
		    !collection->is_stopping)
			read_collector(*runner, false);
	}
	sink_collect(&collection->sink, to);
}

static bool join_by(struct runner *runner, uint64_t deadline)
{
	struct shm *shm = runner->collection->sink.shm;
	do {
		/* The program's threads take a writer without progress for stuck. */
		if (shm)
			shm->progress++;
		struct timespec limit =
			timespec_from_ns(clock_read(CLOCK_MONOTONIC) + HEARTBEAT_NS);
		if (!pthread_clockjoin_np(runner->thread, NULL, CLOCK_MONOTONIC, &limit))
			return true;
		struct collection *collection = runner->collection;
		if (collection->empty_sink && !sink_has_room(&collection->sink) &&
		    !runner->collector->is_merged)
			collection->empty_sink(collection->argument);
	} while (clock_read(CLOCK_MONOTONIC) < deadline);
	return false;
}

void collection_on_full_sink(struct collection *collection, void (*empty_sink)(void *argument),
			     void *argument)
{
	collection->empty_sink = empty_sink;
	collection->argument = argument;
}

static void stop_runner(struct runner *runner, uint64_t deadline)
{
	if (runner->has_thread && !join_by(runner, deadline)) {
		runner->collection->has_hung = true;
		sink_loss(&runner->collection->sink, 1,
			  "the collector of %s hangs, so its last readings are missing; "
			  "check its device, or record without it",
			  runner->collector->name);
	}
	runner->has_thread = false;
}

void collection_stop(struct collection *collection, uint64_t patience_ns)
{
	if (collection->stop_fd >= 0)
		eventfd_write(collection->stop_fd, 1);
	uint64_t deadline = clock_read(CLOCK_MONOTONIC) + patience_ns;
	collection->is_stopping = true;
	/* These first, as their last events must be in the sink before it is emptied. */
	array_for_each (runner, &collection->runners)
		if ((*runner)->collector->is_merged)
			stop_runner(*runner, deadline);
	array_for_each (runner, &collection->runners)
		stop_runner(*runner, deadline);
}

void collection_destroy(struct collection *collection)
{
	if (!collection)
		return;
	collection_stop(collection, COLLECTION_PATIENCE_NS);
	if (collection->has_hung)
		return;
	array_for_each (runner, &collection->runners)
		free(*runner);
	array_free(&collection->runners);
	cleanup_close(&collection->stop_fd);
	observations_free(&collection->sink.queue);
	free(collection);
}
