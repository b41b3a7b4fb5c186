/* Collects what the code under test writes to standard error. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"

/** @return What capture_end() needs. */
static inline int capture_begin(void)
{
	int saved = dup(STDERR_FILENO), file = memfd_create("stderr", 0);
	assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
	close(file);
	return saved;
}

/** @return The text, which lasts until the next call. */
static inline const char *capture_end(int saved)
{
	static char text[1 << 16];
	ssize_t size = pread(STDERR_FILENO, text, sizeof(text) - 1, 0);
	dup2(saved, STDERR_FILENO);
	close(saved);
	assert_true(size >= 0);
	text[size] = '\0';
	return text;
}
