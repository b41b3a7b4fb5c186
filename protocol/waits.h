/* What a blocked thread waits for, as far as the kernel tells. */
#pragma once

#include "base/strings.h"

/*
 * X(NAME, text). In a trace, the region "<text>" stands between the call path and <blocked>. That
 * of a futex in a global variable is "<text variable>". Stored traces hold these texts.
 */
#define KERNEL_WAITS(X)                                                                            \
	X(OTHER, "other call")                                                                     \
	X(FUTEX, "futex")                                                                          \
	X(TIMED_FUTEX, "timed futex")                                                              \
	X(JOIN, "join")                                                                            \
	X(SLEEP, "sleep")                                                                          \
	X(CHILD, "child")                                                                          \
	X(FILE, "file")                                                                            \
	X(NETWORK, "network")                                                                      \
	X(PIPE, "pipe")                                                                            \
	X(PAGE_FAULT, "page fault")

#define WAIT_ENUMERATOR(name, text) WAIT_##name,
enum wait_kind {
	KERNEL_WAITS(WAIT_ENUMERATOR) WAIT_KIND_COUNT
};

static inline const char *wait_kind_text(enum wait_kind kind)
{
#define WAIT_TEXT(name, text) text,
	static const char *const texts[] = { KERNEL_WAITS(WAIT_TEXT) };
	return texts[kind];
}

/** @param path As /proc names an open file. A terminal counts as a pipe. */
static inline enum wait_kind wait_kind_of_file(const char *path)
{
	if (starts_with(path, "socket:"))
		return WAIT_NETWORK;
	bool is_device = starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/");
	return *path == '/' && !is_device ? WAIT_FILE : WAIT_PIPE;
}
