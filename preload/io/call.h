/* What every I/O wrapper does around the real function. All of it keeps errno. */
#pragma once

#include <fcntl.h>

#include "preload/interpose/arguments.h"
#include "preload/interpose/real.h"
#include "preload/io/descriptors.h"
#include "preload/runtime/record.h"

#define NO_FD (-1)

/** One call in progress, on its wrapper's stack. The fields are those of struct io_record. */
struct call {
	enum io_call name;
	int fd, flags;
	int64_t size, offset;
	uint64_t caller, call_path;
};

/** CALL(read, .fd = fd), in a wrapper's own body. */
#define CALL(function, ...)                                                                        \
	((struct call){ .name = CALL_##function,                                                   \
			.caller = (uintptr_t)__builtin_return_address(0),                          \
			__VA_ARGS__ })

/**
 * Records the expression @p real_call, and gives its value. The last arguments are those of CALL.
 *
 * @param before, after Statements that may use `call` and, afterwards, `result`.
 */
#define RECORDED(real_call, before, after, ...)                                                    \
	({                                                                                         \
		struct call call = CALL(__VA_ARGS__);                                              \
		before;                                                                            \
		__auto_type result = real_call;                                                    \
		after;                                                                             \
		result;                                                                            \
	})

/** Defines a wrapper, whose arguments are named as in arguments.h. The rest is as for RECORDED. */
#define WRAP_IO(type, symbol, arity, ...)                                                          \
	DEFINE_WRAPPER(type, symbol, (PARAMS_##arity))                                             \
	{                                                                                          \
		__auto_type real = WRAPPED(symbol);                                                \
		if (!recording(DOMAIN_IO))                                                         \
			return real(ARGS_##arity);                                                 \
		return RECORDED(real(ARGS_##arity), __VA_ARGS__);                                  \
	}

/** For a function that takes a descriptor and fails with a negative result. */
#define WRAP_ON_FD(type, symbol, arity, ...)                                                       \
	WRAP_IO(type, symbol, arity, call_begin(&call), call_end(&call, result), __VA_ARGS__)

/** The same for a path, which is relative to the descriptor @p folder. */
#define WRAP_ON_PATH(type, symbol, arity, name, folder, path)                                      \
	WRAP_IO(type, symbol, arity, call_begin_on_path(&call, (const char *)(path)),              \
		call_end(&call, result), name, .fd = (int)(folder))

/** Makes a row of a table for a function and for its twin for 64-bit offsets. */
#define WITH_64(WRAP, type, symbol, ...)                                                           \
	WRAP(type, symbol, __VA_ARGS__)                                                            \
	WRAP(type, symbol##64, __VA_ARGS__)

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
