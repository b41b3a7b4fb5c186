#include "preload/interpose/real.h"

#include "preload/runtime/objects.h"

/* The linker gathers what DECLARE_REAL defines between these two. */
extern struct real_function first_function[] __asm__("__start_real_functions");
extern struct real_function functions_end[] __asm__("__stop_real_functions");

static bool resolve_from(const struct object *object, UNUSED void *context)
{
	bool complete = true;
	for (struct real_function *function = first_function; function < functions_end;
	     function++) {
		void *found = function->address ? NULL : object_symbol(object, function->name);
		if (found)
			function->address = found;
		complete = complete && function->address;
	}
	return complete;
}

void real_functions_resolve(void)
{
	objects_visit_next(resolve_from, NULL);
	/* libc comes before this library if it is preloaded too, or if this one is opened later. */
	struct object libc;
	if (!object_find_libc(&libc) || resolve_from(&libc, NULL))
		return;
	/* A later glibc may keep a function only for old programs, without a default version. */
	libc.versions = NULL;
	resolve_from(&libc, NULL);
}
