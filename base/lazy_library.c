#include "base/lazy_library.h"

#include <pthread.h>

#include "base/memory.h"

static bool load(const struct lazy_library *library)
{
	void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
	return handle && !lazy_resolve(handle, library->functions, library->function_count);
}

bool lazy_library_load(struct lazy_library *library)
{
	/* Taken before the loader's lock, never inside it. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	if (!library->tried && !load(library)) {
		const char *cause = dlerror();
		library->failure = xstrdup(cause ? cause : library->file);
	}
	library->tried = true;
	pthread_mutex_unlock(&lock);
	return !library->failure;
}
