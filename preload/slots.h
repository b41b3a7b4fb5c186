/* Takes a slot of the shared area for the calling thread, and maps its ring. */
#pragma once

#include "preload/state.h"

/** @return false with a C library older than glibc 2.34. */
bool slots_init(void);

/** The slot stays taken until the thread ends or calls exec. Call it with signals blocked. */
bool slot_claim(struct ring *ret);

/** Maps part of the area without its descriptor. @return NULL if it cannot. */
void *shm_map_part(uint64_t offset, uint64_t size);
