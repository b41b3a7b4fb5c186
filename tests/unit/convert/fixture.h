/* Short ways to fill a spool, convert it, and see what came out. */
#pragma once

#include <sys/mman.h>

#include "tests/unit/convert/readback.h"
#include "tests/unit/spool/scratch.h"
#include "writer/convert/convert.h"

/* These use the variables "scratch" and "stream". */
#define DEFINE(kind, text, ...)                                                                    \
	spool_define(scratch->writer, SPOOL_##kind, FIELDS(__VA_ARGS__), text, strlen(text))
#define EVENT(time, kind, ...) spool_event(stream, SPOOL_##kind, time, FIELDS(__VA_ARGS__))

#define AUTO_READBACK __attribute__((cleanup(readback_free)))

static char messages[8192];

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" is not in:\n%s", part, text);
}

/** Fills in "messages". Without a writer, it recovers. */
static inline bool run_conversion(struct scratch *scratch)
{
	AUTO_CLOSE int saved = dup(STDERR_FILENO), captured = memfd_create("messages", 0);
	dup2(captured, STDERR_FILENO);
	bool result;
	if (scratch->writer) {
		spool_writer_finish(scratch->writer);
		result = convert(
			&(struct convert_job){ .folder_fd = scratch->fd,
					       .folder_name = "out",
					       .spool_fd = spool_writer_fd(scratch->writer) });
	} else {
		result = recover(scratch->path, DWARF_AS_RECORDED);
	}
	dup2(saved, STDERR_FILENO);
	memset(messages, 0, sizeof(messages));
	assert_true(pread(captured, messages, sizeof(messages) - 1, 0) >= 0);
	return result;
}

static inline bool exists(const struct scratch *scratch, const char *name)
{
	return !faccessat(scratch->fd, name, F_OK, 0);
}

static inline struct readback converted(struct scratch *scratch)
{
	assert_true(run_conversion(scratch));
	assert_false(exists(scratch, SPOOL_FILE_NAME));
	return read_archive(scratch->path);
}

/** One process with threads 1 to @p count, from time 1 to 100. @return The first's stream. */
static inline struct spool_stream *define_run(struct scratch *scratch, uint32_t count)
{
	DEFINE(CLOCK_PAIR, "", 1, 5000);
	DEFINE(SAMPLING, "cpu-clock", 1000000, true, true);
	DEFINE(PROCESS, "app", 1, 700, 0);
	for (uint32_t id = 1; id <= count; id++)
		DEFINE(THREAD, "app", id, 699 + id, 1);
	DEFINE(FINISH, "", 100);
	return spool_stream_open(scratch->writer, 1);
}
