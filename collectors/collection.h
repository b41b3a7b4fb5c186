/* Runs the collectors that the user has asked for. collector.h describes their calls. */
#pragma once

#include <poll.h>

#include "collectors/collector.h"

/** For all last readings together. */
#define COLLECTION_STOP_TIMEOUT_NS (20 * NS_PER_S)

struct collection;

/** Whether any of them records the whole node. */
bool collectors_want_node(const struct collector *const *table);

/** Prepares them. @return NULL after printing an error. */
struct collection *collection_create(const struct collector *const *table,
				     const struct collector_context *context,
				     struct run_plan *plan);
/** Opens them, and waits for the threads' first readings. @return false after an error. */
bool collection_open(struct collection *collection, struct shm *shm, uint64_t window_start,
		     uint64_t window_end);
void collection_destroy(struct collection *collection);
/** @return NULL if that collector does not run. */
void *collection_state(const struct collection *collection, const struct collector *collector);

/* For the main thread. */

typedef ARRAY(struct pollfd) pollfd_list;

void collection_add_descriptors(struct collection *collection, pollfd_list *list);
/** @param polled Where those were appended. @return The timeout for the next poll. */
int collection_handle_input(struct collection *collection, const struct pollfd *polled);
void collection_register(struct collection *collection, struct registration *thread);

/* For the drain thread. */

/** Appends what they have measured. All that is merged by time is complete up to this call. */
void collection_collect(struct collection *collection, struct observations *to);
void collection_sweep(struct collection *collection);
void collection_slow_sampling(struct collection *collection, weight_bits_getter *get,
			      void *argument);
/**
 * Takes the last readings. A collector that hangs is left behind, and reported.
 *
 * @param empty_sink Called while the sink is full, as a plugin may bring its whole history now.
 */
void collection_stop(struct collection *collection, uint64_t timeout_ns,
		     void (*empty_sink)(void *argument), void *argument);
