/* A temporary folder with a spool in it, as cmocka's fixture. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "tests/unit/unit.h"
#include "writer/spool/writer.h"

struct scratch {
	char *path;
	int fd;
	struct spool_writer *writer;
};

static inline int scratch_create(void **state)
{
	struct scratch *scratch = *state = xcalloc(1, sizeof(*scratch));
	const char *parent = getenv("TMPDIR");
	scratch->path = xasprintf("%s/lo2s-test-XXXXXX", parent ? parent : "/tmp");
	assert_non_null(mkdtemp(scratch->path));
	scratch->fd = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scratch->writer = spool_writer_create(scratch->fd, UINT64_MAX);
	assert_non_null(scratch->writer);
	return 0;
}

static inline int scratch_remove_entry(const char *path, const struct stat *file, int type,
				       struct FTW *position)
{
	(void)file, (void)type, (void)position;
	return remove(path);
}

static inline int scratch_destroy(void **state)
{
	struct scratch *scratch = *state;
	spool_writer_destroy(scratch->writer);
	close(scratch->fd);
	int result = nftw(scratch->path, scratch_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(scratch->path);
	free(scratch);
	return result;
}

/** Replaces the spool with an empty one. */
static inline void scratch_restart(struct scratch *scratch)
{
	spool_writer_destroy(scratch->writer);
	unlinkat(scratch->fd, SPOOL_FILE_NAME, 0);
	scratch->writer = spool_writer_create(scratch->fd, UINT64_MAX);
	assert_non_null(scratch->writer);
}

/** Stands in for a full disk. @return The previous limit. */
static inline rlim_t limit_file_size(rlim_t size)
{
	struct rlimit limit;
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, limit.rlim_max }), 0);
	return limit.rlim_cur;
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_create, scratch_destroy)
