/* The I/O calls that a trace names. Variants such as open64 and __read_chk share a row. */
#pragma once

/** What a call means to the writer. */
enum io_effect {
	EFFECT_OPEN,
	EFFECT_READ,
	EFFECT_WRITE,
	EFFECT_CLOSE,
};

/* X(name, effect) */
#define IO_CALLS(X)                                                                                \
	X(open, OPEN)                                                                              \
	X(openat, OPEN)                                                                            \
	X(creat, OPEN)                                                                             \
	X(read, READ)                                                                              \
	X(pread, READ)                                                                             \
	X(write, WRITE)                                                                            \
	X(pwrite, WRITE)                                                                           \
	X(close, CLOSE)

#define IO_CALL_ENUMERATOR(name, effect) CALL_##name,
enum io_call {
	IO_CALLS(IO_CALL_ENUMERATOR) IO_CALL_COUNT
};
