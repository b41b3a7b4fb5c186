#include "collectors/collection.h"

#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/lock.h"
#include "base/log.h"
#include "base/thread.h"

#define HEARTBEAT_NS (100 * NS_PER_MS)
#define START_TIMEOUT_NS (20 * NS_PER_S)

struct instance {
	const struct collector *collector;
	void *state;
	struct collector_context context;
	struct collection *collection;
	/* The rest is for one that has a thread. */
	pthread_t id;
	bool is_running, is_open, may_read;
	sem_t step_done; /**< Posted after the opening, and after the first reading. */
	sem_t may_read_is_set;
	pthread_mutex_t lock; /**< Held while the collector is read or closed. Guards due. */
	uint64_t due;
};

struct collection {
	struct collector_context context;
	ARRAY(struct instance) on_main_thread, threads;
	int stop_fd;
	bool is_stopping;
	bool has_hung; /**< Then a thread may still use all of this. */
};

/** @return When it is next due, or COLLECTOR_FAILED. */
static uint64_t read_collector(struct instance *thread, bool is_last)
{
	LOCK_FOR_SCOPE(thread);
	uint64_t now = trace_time(thread->context.clock);
	if (thread->due != COLLECTOR_FAILED)
		thread->due = thread->collector->read(thread->state, now, is_last);
	return thread->due;
}

/** @return false once the recording is over. */
static bool wait_until(const struct instance *thread, uint64_t due)
{
	struct pollfd inputs[] = { { .fd = thread->collection->stop_fd, .events = POLLIN },
				   { .fd = thread->context.epoll_fd, .events = POLLIN } };
	uint64_t now = trace_time(thread->context.clock);
	struct timespec timeout = timespec_from_ns(excess(due, now));
	ppoll(inputs, COUNT_OF(inputs), due == COLLECTOR_NEVER_DUE ? NULL : &timeout, NULL);
	return !inputs[0].revents;
}

static void read_until_stopped(struct instance *thread)
{
	uint64_t due = read_collector(thread, false);
	sem_post(&thread->step_done);
	while (due != COLLECTOR_FAILED && wait_until(thread, due))
		due = read_collector(thread, false);
	read_collector(thread, true);
}

/** Opens and closes too, as a helper process dies with the thread that has started it. */
static void *run_thread(void *argument)
{
	struct instance *thread = argument;
	const struct collector *collector = thread->collector;
	thread->is_open = !collector->open || collector->open(thread->state, &thread->context);
	sem_post(&thread->step_done);
	TEMP_FAILURE_RETRY(sem_wait(&thread->may_read_is_set));
	if (thread->may_read)
		read_until_stopped(thread);
	LOCK_FOR_SCOPE(thread);
	if (collector->close)
		collector->close(thread->state);
	thread->due = COLLECTOR_FAILED;
	return NULL;
}

/** glibc 2.28 waits only by this clock, which may be set, so no deadline is taken from it. */
static struct timespec next_heartbeat(void)
{
	return timespec_from_ns(clock_read(CLOCK_REALTIME) + HEARTBEAT_NS);
}

/** @return false after printing an error; the thread is then left behind. */
static bool await_step(struct instance *thread, const char *step)
{
	const struct collector *collector = thread->collector;
	uint64_t timeout =
		collector->start_timeout_ns ? collector->start_timeout_ns : START_TIMEOUT_NS;
	uint64_t deadline = clock_read(CLOCK_MONOTONIC) + timeout;
	do {
		struct timespec limit = next_heartbeat();
		if (!sem_timedwait(&thread->step_done, &limit))
			return true;
	} while (clock_read(CLOCK_MONOTONIC) < deadline);
	log_error("the collector of %s did not %s within %g seconds; check its device, or record "
		  "without it",
		  collector->name, step, (double)timeout / NS_PER_S);
	pthread_detach(thread->id);
	thread->is_running = false;
	thread->collection->has_hung = true;
	return false;
}

static struct collector_context context_for(const struct collection *collection,
					    const struct collector *collector)
{
	struct collector_context context = collection->context;
	context.epoll_fd = collector->has_inputs ? epoll_create1(EPOLL_CLOEXEC) : -1;
	return context;
}

static bool open_on_thread(struct collection *collection, struct instance *thread)
{
	thread->context = context_for(collection, thread->collector);
	if (collection->stop_fd < 0)
		collection->stop_fd = eventfd(0, EFD_CLOEXEC);
	int error = collection->stop_fd < 0 ? errno : thread_start(&thread->id, run_thread, thread);
	if (error)
		return log_fail("cannot start a thread for %s: %s; raise ulimit -u, -v and -n",
				thread->collector->name, strerror(error));
	thread->is_running = true;
	return await_step(thread, "open") && thread->is_open;
}

static bool is_wanted(const struct collector *collector)
{
	return !collector->is_wanted || collector->is_wanted();
}

bool collectors_want_node(const struct collector *const *table)
{
	for (; *table; table++)
		if ((*table)->scope != RECORDS_PROGRAM && is_wanted(*table))
			return true;
	return false;
}

static bool is_left_to_another_rank(const struct collector *collector,
				    const struct collector_context *context)
{
	if (collector->scope == RECORDS_NODE_AND_JOB)
		return context->node_is_taken && context->is_secondary_rank;
	return collector->scope == RECORDS_NODE && context->node_is_taken;
}

static bool add(struct collection *collection, const struct collector *collector,
		struct run_plan *plan)
{
	struct instance added = { .collector = collector,
				  .state = xcalloc(1, collector->state_size),
				  .context.epoll_fd = -1,
				  .collection = collection,
				  .due = COLLECTOR_NEVER_DUE };
	array_append(collector->read ? &collection->threads : &collection->on_main_thread, added);
	return !collector->prepare || collector->prepare(added.state, &collection->context, plan);
}

struct collection *collection_create(const struct collector *const *table,
				     const struct collector_context *context, struct run_plan *plan)
{
	struct collection *collection = xcalloc(1, sizeof(*collection));
	*collection = (struct collection){ .context = *context, .stop_fd = -1 };
	for (; *table; table++) {
		if (!is_wanted(*table) || is_left_to_another_rank(*table, context))
			continue;
		if (!add(collection, *table, plan)) {
			collection_destroy(collection);
			return NULL;
		}
	}
	return collection;
}

bool collection_open(struct collection *collection, struct shm *shm, uint64_t window_start,
		     uint64_t window_end)
{
	struct collector_context *context = &collection->context;
	context->sink = sink_create(shm);
	context->shm = shm;
	context->window_start = window_start;
	context->window_end = window_end;
	array_for_each (each, &collection->on_main_thread) {
		each->context = context_for(collection, each->collector);
		if (each->collector->open && !each->collector->open(each->state, &each->context))
			return false;
	}
	bool all_are_well = true;
	array_for_each (thread, &collection->threads) {
		pthread_mutex_init(&thread->lock, NULL);
		sem_init(&thread->step_done, 0, 0);
		sem_init(&thread->may_read_is_set, 0, 0);
		if (all_are_well)
			all_are_well = open_on_thread(collection, thread);
	}
	array_for_each (thread, &collection->threads) {
		thread->may_read = all_are_well;
		sem_post(&thread->may_read_is_set);
		if (all_are_well)
			all_are_well = await_step(thread, "give its first reading");
	}
	return all_are_well;
}

void *collection_state(const struct collection *collection, const struct collector *collector)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector == collector)
			return each->state;
	return NULL;
}

void collection_add_descriptors(struct collection *collection, pollfd_list *list)
{
	array_for_each (each, &collection->on_main_thread)
		array_append(list, (struct pollfd){ each->context.epoll_fd, POLLIN, 0 });
}

int collection_handle_input(struct collection *collection, const struct pollfd *polled)
{
	int soonest = -1;
	for (size_t i = 0; i < collection->on_main_thread.count; i++) {
		const struct instance *each = &collection->on_main_thread.items[i];
		if (!each->collector->handle_input)
			continue;
		int timeout = each->collector->handle_input(each->state, polled[i].revents);
		soonest = sooner_timeout(soonest, timeout);
	}
	return soonest;
}

void collection_register(struct collection *collection, struct registration *thread)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector->on_register)
			each->collector->on_register(each->state, thread);
}

void collection_collect(struct collection *collection, struct observations *to)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector->collect)
			each->collector->collect(each->state, to);
	array_for_each (thread, &collection->threads)
		if (thread->collector->is_merged && !collection->is_stopping)
			read_collector(thread, false);
	sink_collect(collection->context.sink, to);
}

void collection_sweep(struct collection *collection)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector->sweep)
			each->collector->sweep(each->state);
}

void collection_slow_sampling(struct collection *collection, weight_bits_getter *get,
			      void *argument)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector->slow_sampling)
			each->collector->slow_sampling(each->state, get, argument);
}

/** @param empty_sink May be NULL. */
static void join_thread(struct instance *thread, uint64_t deadline,
			void (*empty_sink)(void *argument), void *argument)
{
	const struct collector_context *context = &thread->context;
	if (!thread->is_running)
		return;
	thread->is_running = false;
	do {
		/* The program's threads take a writer without progress for stuck. */
		if (context->shm)
			context->shm->progress++;
		struct timespec limit = next_heartbeat();
		if (!pthread_timedjoin_np(thread->id, NULL, &limit))
			return;
		if (empty_sink && !sink_has_room(context->sink))
			empty_sink(argument);
	} while (clock_read(CLOCK_MONOTONIC) < deadline);
	thread->collection->has_hung = true;
	sink_loss(context->sink, 1,
		  "the collector of %s hangs, so its last readings are missing; check its device, "
		  "or record without it",
		  thread->collector->name);
}

static void stop_threads(struct collection *collection, uint64_t timeout_ns,
			 void (*empty_sink)(void *argument), void *argument)
{
	if (collection->stop_fd >= 0)
		eventfd_write(collection->stop_fd, 1);
	uint64_t deadline = clock_read(CLOCK_MONOTONIC) + timeout_ns;
	collection->is_stopping = true;
	/* These first, as their last events must be in the sink before it is emptied. */
	array_for_each (thread, &collection->threads)
		if (thread->collector->is_merged)
			join_thread(thread, deadline, NULL, NULL);
	array_for_each (thread, &collection->threads)
		join_thread(thread, deadline, empty_sink, argument);
}

void collection_stop(struct collection *collection, uint64_t timeout_ns,
		     void (*empty_sink)(void *argument), void *argument)
{
	array_for_each (each, &collection->on_main_thread)
		if (each->collector->stop)
			each->collector->stop(each->state);
	stop_threads(collection, timeout_ns, empty_sink, argument);
}

void collection_destroy(struct collection *collection)
{
	if (!collection)
		return;
	array_for_each (each, &collection->on_main_thread) {
		if (each->collector->close)
			each->collector->close(each->state);
		cleanup_close(&each->context.epoll_fd);
		free(each->state);
	}
	array_free(&collection->on_main_thread);
	stop_threads(collection, COLLECTION_STOP_TIMEOUT_NS, NULL, NULL);
	if (collection->has_hung)
		return;
	array_for_each (thread, &collection->threads) {
		cleanup_close(&thread->context.epoll_fd);
		free(thread->state);
	}
	array_free(&collection->threads);
	cleanup_close(&collection->stop_fd);
	sink_destroy(collection->context.sink);
	free(collection);
}
