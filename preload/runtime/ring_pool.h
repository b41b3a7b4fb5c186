/* Claims one of the shared memory's rings for the calling thread, and maps it. */
#pragma once

#include "preload/runtime/state.h"

/** @return false with a C library older than glibc 2.34. */
bool ring_pool_init(void);

/** The ring stays claimed until the thread ends or calls exec. */
bool ring_pool_claim(struct ring *ret);

static inline size_t ring_pool_index(const struct ring *ring)
{
	return (size_t)((char *)ring->control - (char *)library.shm->slots) / sizeof(struct slot);
}

/** Maps part of the shared memory without its descriptor. @return NULL if it cannot. */
void *shm_map_part(uint64_t offset, uint64_t size);
