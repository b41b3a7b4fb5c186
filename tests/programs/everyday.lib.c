/* Another tool's preloaded library: counts the calls that reach it, and tells at the end. */
#include "check.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static atomic_int writes, threads;

ssize_t write(int fd, const void *bytes, size_t size)
{
	writes++;
	return NEXT(write)(fd, bytes, size);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
		   void *argument)
{
	threads++;
	return NEXT(pthread_create)(thread, attributes, routine, argument);
}

__attribute__((destructor)) static void tell(void)
{
	if (!strcmp(program_invocation_short_name, "everyday"))
		printf("%d writes, %d threads\n", writes, threads);
}
