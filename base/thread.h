/* Starts the writer's threads. */
#pragma once

#include <pthread.h>

#include "base/util.h"

/* Not the default, which is the program's `ulimit -s`: libdw alone may need more than that. */
#define THREAD_STACK_SIZE (4 * MIB)

/** @return 0 or an errno. */
static inline int thread_start(pthread_t *thread_ret, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	int error = pthread_create(thread_ret, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return error;
}
