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

/**
 * Defines the struct @p table, with a pointer for each of up to nine functions, and
 * table_library for lazy_library_load().
 */
#define LAZY_LIBRARY(table, file_name, ...)                                                        \
	static struct {                                                                            \
		LAZY_EACH(LAZY_MEMBER, table, __VA_ARGS__)                                         \
	} table;                                                                                   \
	static const struct lazy_function table##_functions[] = { LAZY_EACH(LAZY_ROW, table,       \
									    __VA_ARGS__) };        \
	static struct lazy_library table##_library = { .file = (file_name),                        \
						       .functions = table##_functions,             \
						       .function_count =                           \
							       COUNT_OF(table##_functions) }

#define LAZY_MEMBER(table, function) LAZY_POINTER(function);
#define LAZY_ROW(table, function) LAZY_FUNCTION(table, function),
/* Applies X to each of the further arguments. */
#define LAZY_EACH(X, t, ...) LAZY_PICK(__VA_ARGS__, 9, 8, 7, 6, 5, 4, 3, 2, 1, )(X, t, __VA_ARGS__)
#define LAZY_PICK(a, b, c, d, e, f, g, h, i, count, ...) LAZY_EACH_##count
#define LAZY_EACH_1(X, t, first) X(t, first)
#define LAZY_EACH_2(X, t, first, ...) X(t, first) LAZY_EACH_1(X, t, __VA_ARGS__)
#define LAZY_EACH_3(X, t, first, ...) X(t, first) LAZY_EACH_2(X, t, __VA_ARGS__)
#define LAZY_EACH_4(X, t, first, ...) X(t, first) LAZY_EACH_3(X, t, __VA_ARGS__)
#define LAZY_EACH_5(X, t, first, ...) X(t, first) LAZY_EACH_4(X, t, __VA_ARGS__)
#define LAZY_EACH_6(X, t, first, ...) X(t, first) LAZY_EACH_5(X, t, __VA_ARGS__)
#define LAZY_EACH_7(X, t, first, ...) X(t, first) LAZY_EACH_6(X, t, __VA_ARGS__)
#define LAZY_EACH_8(X, t, first, ...) X(t, first) LAZY_EACH_7(X, t, __VA_ARGS__)
#define LAZY_EACH_9(X, t, first, ...) X(t, first) LAZY_EACH_8(X, t, __VA_ARGS__)

/** Tries once; any thread may call it. @return Whether all function pointers are set. */
bool lazy_library_load(struct lazy_library *library);
