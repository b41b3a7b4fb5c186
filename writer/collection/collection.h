/* Runs the collectors that the user has asked for. */
#pragma once

#include "collectors/collector.h"
#include "protocol/observation.h"
#include "protocol/shm.h"

/** For all last readings together. */
#define COLLECTION_PATIENCE_NS (20 * NS_PER_S)

struct collection;

/**
 * Starts their threads, and waits until each has opened and taken its first reading.
 *
 * @param context Without a sink.
 * @return NULL after printing an error.
 */
struct collection *collection_create(const struct collector *const *table,
				     const struct collector_context *context, struct shm *shm);
void collection_destroy(struct collection *collection);

/** Appends what they have measured. That of the merged ones is complete up to this call. */
void collection_collect(struct collection *collection, struct observations *to);
/** Takes the last readings and closes them. One that hangs is left behind, and reported. */
void collection_stop(struct collection *collection, uint64_t patience_ns);

/** For collection_stop() to call while it waits: a plugin may bring its whole history then. */
void collection_on_full_sink(struct collection *collection, void (*empty_sink)(void *argument),
			     void *argument);
