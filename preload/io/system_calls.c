#include "preload/io/system_calls.h"

#include "preload/io/call.h"
#include "preload/io/pointers.h"
#include "preload/runtime/readable.h"

DECLARE_REAL(syscall);

/** Where a system call has its arguments. */
enum signature {
	NOT_RECORDED,
	TRANSFER,
	TRANSFER_AT,
	VECTOR,
	VECTOR_AT,
	COPY,
	SEEK,
	OPEN,
	OPEN_AT,
	OPEN_HOW,
	PATH_AT,
	DUPLICATE,
	CLOSE,
	CLOSE_RANGE,
};

static const struct {
	uint8_t signature, name;
} signatures[] = {
	[SYS_read] = { TRANSFER, CALL_read },
	[SYS_write] = { TRANSFER, CALL_write },
	[SYS_pread64] = { TRANSFER_AT, CALL_pread },
	[SYS_pwrite64] = { TRANSFER_AT, CALL_pwrite },
	[SYS_readv] = { VECTOR, CALL_readv },
	[SYS_writev] = { VECTOR, CALL_writev },
	[SYS_preadv] = { VECTOR_AT, CALL_preadv },
	[SYS_pwritev] = { VECTOR_AT, CALL_pwritev },
	[SYS_copy_file_range] = { COPY, CALL_copy_file_range },
	[SYS_splice] = { COPY, CALL_splice },
	[SYS_lseek] = { SEEK, CALL_lseek },
#ifdef SYS_open
	[SYS_open] = { OPEN, CALL_open },
	[SYS_dup2] = { DUPLICATE, CALL_dup2 },
#endif
	[SYS_openat] = { OPEN_AT, CALL_openat },
	[SYS_openat2] = { OPEN_HOW, CALL_openat },
	[SYS_statx] = { PATH_AT, CALL_statx },
	[SYS_dup] = { DUPLICATE, CALL_dup },
	[SYS_dup3] = { DUPLICATE, CALL_dup3 },
	[SYS_close] = { CLOSE, CALL_close },
	[SYS_close_range] = { CLOSE_RANGE, CALL_close_range },
};

bool system_call_is_recorded(int number)
{
	return (unsigned)number < COUNT_OF(signatures) && signatures[number].signature &&
	       library.domains & DOMAIN_IO;
}

/** @param how The first member of struct open_how. */
static int flags_of_how(const uint64_t *how)
{
	return memory_is_readable(how, sizeof(*how)) ? (int)*how : 0;
}

static void begin(struct call *call, enum signature signature, PARAMS_5)
{
	switch (signature) {
	case TRANSFER:
	case TRANSFER_AT:
		call->size = c;
		call->offset = signature == TRANSFER_AT ? d : NO_OFFSET;
		call_begin(call);
		break;
	case VECTOR:
	case VECTOR_AT:
		call->size = vector_size(b, (int)c);
		call->offset = signature == VECTOR_AT ? d : NO_OFFSET;
		call_begin(call);
		break;
	case COPY:
		call->flags = (int)c;
		call->size = e;
		call->offset = offset_at(b);
		call_begin_copy(call, offset_at(d));
		break;
	case SEEK:
		call->offset = b;
		call->flags = (int)c;
		call_begin(call);
		break;
	case OPEN:
		call->fd = AT_FDCWD;
		call->flags = (int)b;
		call_begin_on_path(call, (const char *)a);
		break;
	case OPEN_AT:
	case OPEN_HOW:
	case PATH_AT:
		call->flags = signature == OPEN_HOW ? flags_of_how((const uint64_t *)c) : (int)c;
		call_begin_on_path(call, (const char *)b);
		break;
	case DUPLICATE:
		call->flags = call->name == CALL_dup3 ? (int)c : 0;
		call_begin(call);
		break;
	case CLOSE:
		call_begin_closing(call);
		break;
	default: /* CLOSE_RANGE */
		call->offset = (unsigned)b;
		call->flags = (int)c;
		call_begin(call);
		descriptors_invalidate();
		break;
	}
}

long system_call_record(int number, PARAMS_6)
{
	enum signature signature = signatures[number].signature;
	struct call call = { .name = signatures[number].name,
			     .fd = (int)a,
			     .caller = (uintptr_t)__builtin_return_address(0) };
	begin(&call, signature, ARGS_5);
	long result = REAL(syscall)(number, ARGS_6);
	if (signature == OPEN || signature == OPEN_AT || signature == OPEN_HOW)
		call_end_with_descriptor(&call, (int)result);
	else
		call_end(&call, result);
	if (signature == DUPLICATE && result >= 0)
		descriptor_duplicated(call.fd, (int)result);
	return result;
}
