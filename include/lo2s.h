/*
 * Regions, metrics, pauses and queries from inside a program, for C and C++.
 *
 * There is nothing to link. Without liblo2s_preload.so every call does nothing, and the queries
 * give -1. All calls keep errno, and may be made from any thread or signal handler.
 */
#ifndef LO2S_H
#define LO2S_H

#include <errno.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum lo2s_kind {
	LO2S_RISING, /**< Totals since the calling thread began. */
	LO2S_RATE    /**< Amounts a second, since its previous query for rates. */
};

/* Not for programs, down to the next comment of this kind. Entries are only ever added. */
struct lo2s_calls_ {
	void (*region_begin)(const char *name, size_t longest);
	void (*region_end)(void);
	void (*metric)(const char *name, size_t longest, double value);
	void (*pause)(void);
	void (*resume)(void);
	int (*query)(enum lo2s_kind kind, double *values, int size);
	int (*query_names)(enum lo2s_kind kind, const char **names, int size);
};

/*
 * The library answers this name for confstr with the address of its calls; libc answers 0. A weak
 * symbol would stay null in a program that is not position-independent, and dlsym clears dlerror.
 */
#define LO2S_CONFSTR_NAME_ 0x6c6f3273
size_t lo2s_confstr_(int name, char *buffer, size_t size) __asm__("confstr");

static __inline__ const struct lo2s_calls_ *lo2s_find_(void)
{
	static size_t answer_plus_one;
	size_t known = __atomic_load_n(&answer_plus_one, __ATOMIC_RELAXED);
	const struct lo2s_calls_ *calls;
	if (!known) {
		int saved_errno = errno;
		known = lo2s_confstr_(LO2S_CONFSTR_NAME_, NULL, 0) + 1;
		errno = saved_errno;
		__atomic_store_n(&answer_plus_one, known, __ATOMIC_RELAXED);
	}
	known--;
	__builtin_memcpy((void *)&calls, &known, sizeof(known));
	return calls;
}
/* For programs, from here on. */

/** Enters a region on the calling thread. The name is copied; its first 255 bytes count. */
static __inline__ void lo2s_region_begin(const char *name)
{
	if (lo2s_find_())
		lo2s_find_()->region_begin(name, __SIZE_MAX__);
}

/** Leaves the calling thread's innermost region. */
static __inline__ void lo2s_region_end(void)
{
	if (lo2s_find_())
		lo2s_find_()->region_end();
}

/** Records a value for the calling thread. */
static __inline__ void lo2s_metric(const char *name, double value)
{
	if (lo2s_find_())
		lo2s_find_()->metric(name, __SIZE_MAX__, value);
}

/** Stops recording all threads of this process. Pauses do not nest. */
static __inline__ void lo2s_pause(void)
{
	if (lo2s_find_())
		lo2s_find_()->pause();
}

static __inline__ void lo2s_resume(void)
{
	if (lo2s_find_())
		lo2s_find_()->resume();
}

/**
 * Reads the calling thread's kernel metrics, in the order in which they were chosen.
 *
 * @return How many were stored, at most @p size; with NULL, how many there are. -1 if the process
 *         is not being recorded.
 */
static __inline__ int lo2s_query(enum lo2s_kind kind, double *values, int size)
{
	return lo2s_find_() ? lo2s_find_()->query(kind, values, size) : -1;
}

/** The same for their names, which last as long as the process. */
static __inline__ int lo2s_query_names(enum lo2s_kind kind, const char **names, int size)
{
	return lo2s_find_() ? lo2s_find_()->query_names(kind, names, size) : -1;
}

#ifdef __cplusplus
}
#endif

#endif
