/* An optional shared library that is loaded at its first use, so that other runs pay nothing. */
#pragma once

#include <dlfcn.h>
#include <string.h>

#include "base/util.h"

struct lazy_function {
	const char *name;
	void *pointer; /**< The address of the function pointer to fill in. */
};

/** For a struct whose members are named after the functions and declared with LAZY_POINTER. */
#define LAZY_FUNCTION(table, function)                                                             \
	{                                                                                          \
#function, &(table).function                                                       \
	}
#define LAZY_POINTER(function) __typeof__(function) *(function)

/** Never exits, so it serves inside the program too. @return NULL, or what is missing. */
static inline const char *lazy_resolve(void *handle, const struct lazy_function *functions,
				       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		void *address = dlsym(handle, functions[i].name);
		if (!address)
			return functions[i].name;
		memcpy(functions[i].pointer, &address, sizeof(address));
	}
	return NULL;
}

struct lazy_library {
	const char *file; /**< With the version that the headers belong to: "libpfm.so.4". */
	const struct lazy_function *functions;
	size_t function_count;
	bool tried;
	char *failure; /**< The loader's words, once a load has failed. */
};

/** Tries once; any thread may call it. @return Whether all function pointers are set. */
bool lazy_library_load(struct lazy_library *library);
