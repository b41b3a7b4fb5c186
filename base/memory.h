/*
 * Allocation that does not fail, growing arrays and scope guards. Not for the preloaded library.
 *
 * Out of memory, the process says so and exits; a spool written so far stays recoverable.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

/* libiberty exports functions of these names, some with other arguments. */
#define OWN_SYMBOL(name) __asm__("lo2s_" #name) __attribute__((returns_nonnull))

void *xcalloc(size_t count, size_t size) OWN_SYMBOL(xcalloc) __attribute__((malloc));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) OWN_SYMBOL(xstrdup);
/** Copies exactly @p size bytes, zeros included, and appends a zero. */
char *xmemdup(const void *bytes, size_t size) OWN_SYMBOL(xmemdup);
char *xasprintf(const char *format, ...) OWN_SYMBOL(xasprintf) PRINTF_LIKE(1);

/** A growing array. All zeros is the empty one. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/** Returns @p items with room for @p needed. New room is zeroed. */
void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
	__attribute__((returns_nonnull));

#define array_reserve(array, needed)                                                               \
	((needed) > (array)->capacity                                                              \
		 ? (void)((array)->items =                                                         \
				  array_grow((array)->items, &(array)->capacity, (needed),         \
					     sizeof(__typeof__(*(array)->items))))                 \
		 : (void)0)
#define array_append(array, ...)                                                                   \
	(array_reserve(array, (array)->count + 1),                                                 \
	 (void)((array)->items[(array)->count++] = (__VA_ARGS__)))
/** Makes @p index valid. Items that were never used are zero. */
#define array_cover(array, index)                                                                  \
	(array_reserve(array, (size_t)(index) + 1),                                                \
	 (void)((array)->count = max_u64((array)->count, (size_t)(index) + 1)))
#define array_for_each(item, array)                                                                \
	for (__typeof__((array)->items + 0)(item) = (array)->items;                                \
	     (item) && (item) < (array)->items + (array)->count; (item)++)
#define array_free(array) (free((array)->items), (void)memset((array), 0, sizeof(*(array))))

/** Owns its strings. */
typedef ARRAY(char *) string_list;

void string_list_free(string_list *list);
/** Replaces @p text by a longer copy. While it is NULL, the separator is left out. */
void append_text(char **text, const char *separator, const char *more);

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
/** For an ARRAY, whose first member is its memory. */
#define AUTO_ARRAY AUTO_FREE
#define AUTO_STRINGS __attribute__((cleanup(string_list_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))
