/* What every I/O wrapper does around the real function. All of it keeps errno. */
#pragma once

#include <fcntl.h>

#include "preload/real.h"
#include "preload/record.h"

/** One call in progress, on its wrapper's stack. */
struct call {
	enum io_call name;
	int fd, flags;
	int64_t size, offset;
	const void *caller;
};

/** CALL(read, .fd = fd) in a wrapper's own body. */
#define CALL(function, ...)                                                                        \
	((struct call){                                                                            \
		.name = CALL_##function, .caller = __builtin_return_address(0), __VA_ARGS__ })

void descriptor_describe(int fd);
void descriptor_set_known(int fd, bool known);

/** Makes sure that the writer knows what @p fd is, as it may have come from anywhere. */
static inline void descriptor_introduce(int fd)
{
	const struct process_state *process = library.process;
	unsigned index = (unsigned)fd;
	if (likely(index < KNOWN_FD_LIMIT && !process->fds_doubtful && self.guests == GUESTS_NONE &&
		   process->known_fds[index / 64] >> index % 64 & 1))
		return;
	descriptor_describe(fd);
}

static inline void call_fill(struct io_record *record, const struct call *call, int64_t value)
{
	record->fd = call->fd;
	record->flags = call->flags;
	record->caller = (uintptr_t)call->caller;
	record->frame = (uintptr_t)call;
	record->value = value;
	record->offset = call->offset;
}

static inline void call_record(const struct call *call, enum record_kind kind, int64_t value)
{
	struct pen pen = record_begin(sizeof(struct io_record));
	if (likely(pen.record)) {
		call_fill(pen.record, call, value);
		record_commit(pen, kind, call->name, sizeof(struct io_record));
	}
}

/** For a call on a descriptor. */
static inline void call_begin(const struct call *call)
{
	descriptor_introduce(call->fd);
	call_record(call, RECORD_IO_BEGIN, call->size);
}

/** @param result Negative for a failure that has set errno. */
static inline void call_end(const struct call *call, int64_t result)
{
	call_record(call, RECORD_IO_END, likely(result >= 0) ? result : -errno);
}

/** For a call on a path, relative to the folder call->fd. The pointer need not be valid. */
void call_begin_on_path(const struct call *call, const char *path);
/** For a call that returns a new descriptor. @param path What it has opened, or NULL. */
void call_end_with_descriptor(const struct call *call, int fd, const char *path);
