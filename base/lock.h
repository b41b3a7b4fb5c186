/* Holds a mutex until the end of a scope. Not for the preloaded library. */
#pragma once

#include <pthread.h>

static inline void cleanup_unlock(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

/** @param owner Points to a struct whose mutex is named lock. */
#define LOCK_FOR_SCOPE(owner)                                                                      \
	__attribute__((cleanup(cleanup_unlock), unused)) pthread_mutex_t *const locked =           \
		(pthread_mutex_lock(&(owner)->lock), &(owner)->lock)
