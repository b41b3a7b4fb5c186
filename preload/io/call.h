/* What every I/O wrapper does around the real function. All of it keeps errno. */
#pragma once

#include <fcntl.h>

#include "preload/real.h"
#include "preload/record.h"
#include "preload/words.h"

#define NO_FD (-1)

/** One call in progress, on its wrapper's stack. The fields are those of struct io_record. */
struct call {
	enum io_call name;
	int fd, flags;
	int64_t size, offset;
	uint64_t caller, path;
};

/** CALL(read, .fd = fd), in a wrapper's own body. */
#define CALL(function, ...)                                                                        \
	((struct call){ .name = CALL_##function,                                                   \
			.caller = (uintptr_t)__builtin_return_address(0),                          \
			__VA_ARGS__ })

/**
 * Defines a wrapper. Its arguments are named as in words.h.
 *
 * @param before, after Statements that may use `call` and, afterwards, `result`.
 */
#define WRAP_IO(type, symbol, words, before, after, ...)                                           \
	DECLARE_REAL(symbol);                                                                      \
	EXPORT type wrap_##symbol(WORDS_##words) __asm__(#symbol);                                 \
	type wrap_##symbol(WORDS_##words)                                                          \
	{                                                                                          \
		type (*real)(WORDS_##words) = real_address(&real_##symbol);                        \
		if (!recording(DOMAIN_IO))                                                         \
			return real(VALUES_##words);                                               \
		struct call call = CALL(__VA_ARGS__);                                              \
		before;                                                                            \
		type result = real(VALUES_##words);                                                \
		after;                                                                             \
		return result;                                                                     \
	}

/** For a function that takes a descriptor and fails with a negative result. */
#define WRAP_ON_FD(type, symbol, words, ...)                                                       \
	WRAP_IO(type, symbol, words, call_begin(&call), call_end(&call, result), __VA_ARGS__)

/** The same for a path, which is relative to the descriptor @p folder. */
#define WRAP_ON_PATH(type, symbol, words, name, folder, path)                                      \
	WRAP_IO(type, symbol, words, call_begin_on_path(&call, (const char *)(path)),              \
		call_end(&call, result), name, .fd = (int)(folder))

/** Makes a row of a table for a function and for its twin for 64-bit offsets. */
#define WITH_64(WRAP, type, symbol, ...)                                                           \
	WRAP(type, symbol, __VA_ARGS__)                                                            \
	WRAP(type, symbol##64, __VA_ARGS__)

static inline void call_fill(struct io_record *record, const struct call *call, int64_t value)
{
	record->fd = call->fd;
	record->flags = call->flags;
	record->caller = call->caller;
	record->call_path = call->path;
	record->frame = (uintptr_t)call;
	record->value = value;
	record->offset = call->offset;
}

/* call.c */
void call_begin(struct call *call);
/** For a call from one descriptor to another, which is call->flags. */
void call_begin_copy(struct call *call, int64_t target_offset);
/** The pointer need not be valid. */
void call_begin_on_path(struct call *call, const char *path);
/** For close and its like. */
void call_begin_closing(struct call *call);
/** @param result Negative for a failure that has set errno. */
void call_end(const struct call *call, int64_t result);
/** @param value The result, or -errno. */
void call_end_with(const struct call *call, int64_t value);
void call_end_with_path(struct call *call, int result, int folder, const char *path);
/** For a call that returns a new descriptor, whose open flags are call->flags. */
void call_end_with_descriptor(const struct call *call, int fd);

/* descriptors.c */
void descriptor_describe(int fd);
void descriptor_set_known(int fd, bool known);
/** Tells the writer that the call has created it. */
void descriptor_created(const struct call *call, int fd, int flags);

static inline bool descriptor_is_known(int fd)
{
	const struct process_state *process = library.process;
	unsigned index = (unsigned)fd;
	return index < KNOWN_FD_LIMIT && process->fd_doubts == process->fd_doubts_cleared &&
	       self.guests == GUESTS_NONE && process->known_fds[index / 64] >> index % 64 & 1;
}

/** Makes sure that the writer knows what @p fd is, as it may have come from anywhere. */
static inline void descriptor_introduce(int fd)
{
	if (unlikely(!descriptor_is_known(fd)))
		descriptor_describe(fd);
}

/* paths.c */
/**
 * Copies what is readable of a path, made absolute if @p folder is AT_FDCWD.
 *
 * @param to Has RECORD_MAX_PATH bytes.
 * @return The size with the zero.
 */
size_t path_copy(char *to, int folder, const char *path);

/* transfer.c. The addresses need not be valid. */
/** The bytes that an array of struct iovec describes. */
int64_t vector_size(long address, long count);
/** What an optional pointer to an offset holds, or NO_OFFSET. */
int64_t offset_at(long address);

/* stdio.c */
/** Hooks the places where glibc's streams call the kernel. */
void stdio_start(void);

/* dprintf.c */
/** Call it once the hooks of stdio are in place. */
void dprintf_leave_to_hooks(void);
