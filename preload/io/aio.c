/*
 * Wrappers of POSIX AIO. glibc's own threads do the work out of our sight, so an operation ends in
 * the trace when the program first learns that it has.
 */
#include <aio.h>

#include "preload/interpose/versions.h"
#include "preload/io/call.h"

static void record_operation(enum record_kind kind, enum io_call name, const struct aiocb *request,
			     int64_t value)
{
	struct reservation reservation = record_reserve(sizeof(struct io_record));
	struct io_record *record = reservation.record;
	if (!record)
		return;
	int64_t offset = name == CALL_aio_fsync ? NO_OFFSET : request->aio_offset;
	*record = (struct io_record){ .fd = request->aio_fildes,
				      .frame = (uintptr_t)request,
				      .value = value,
				      .offset = offset };
	record_commit(reservation, kind, name, sizeof(*record));
}

/** Before the real call, as another thread may see it finish before that returns. */
static void submit(enum io_call name, const struct aiocb *request)
{
	descriptor_make_known(request->aio_fildes);
	record_operation(RECORD_IO_SUBMITTED, name, request,
			 name == CALL_aio_fsync ? 0 : (int64_t)request->aio_nbytes);
}

static void begin_submission(struct call *call, const struct aiocb *request)
{
	call_begin(call);
	submit(call->name, request);
}

static void end_submission(const struct call *call, const struct aiocb *request, int result)
{
	if (result < 0)
		record_operation(RECORD_IO_FINISHED, call->name, request, -errno);
	call_end(call, result);
}

#define WRAP_SUBMIT(type, symbol, arity, name, request)                                            \
	WRAP_IO(type, symbol, arity, begin_submission(&call, (struct aiocb *)(request)),           \
		end_submission(&call, (struct aiocb *)(request), result), name,                    \
		.fd = ((struct aiocb *)(request))->aio_fildes)

WITH_64(WRAP_SUBMIT, int, aio_read, 1, aio_read, a)
WITH_64(WRAP_SUBMIT, int, aio_write, 1, aio_write, a)
WITH_64(WRAP_SUBMIT, int, aio_fsync, 2, aio_fsync, b)

/** The writer ignores an operation that it has already seen finish. */
static void finish_if_done(const struct aiocb *request)
{
	int error = __atomic_load_n(&request->__error_code, __ATOMIC_ACQUIRE);
	if (error != EINPROGRESS)
		record_operation(RECORD_IO_FINISHED, CALL_aio_read, request,
				 error ? -error : request->__return_value);
}

#define WRAP_QUERY(type, symbol, finished)                                                         \
	DEFINE_WRAPPER(type, symbol, (struct aiocb * request))                                     \
	{                                                                                          \
		type result = WRAPPED(symbol)(request);                                            \
		if ((finished) && recording(DOMAIN_IO))                                            \
			finish_if_done(request);                                                   \
		return result;                                                                     \
	}

WITH_64(WRAP_QUERY, int, aio_error, result != EINPROGRESS)
WITH_64(WRAP_QUERY, ssize_t, aio_return, true)

static void end_wait(const struct call *call, long list, int count, int result)
{
	struct aiocb *const *requests = (struct aiocb *const *)list;
	for (int i = 0; i < count; i++) {
		if (requests[i])
			finish_if_done(requests[i]);
	}
	call_end(call, result);
}

WITH_64(WRAP_IO, int, aio_suspend, 3, call_begin(&call), end_wait(&call, a, (int)b, result),
	aio_suspend, .fd = NO_FD)

static void begin_list(struct call *call, int mode, long list, int count)
{
	struct aiocb *const *requests = (struct aiocb *const *)list;
	call_begin(call);
	for (int i = 0; (mode == LIO_WAIT || mode == LIO_NOWAIT) && i < count; i++) {
		int operation = requests[i] ? requests[i]->aio_lio_opcode : LIO_NOP;
		if (operation == LIO_READ || operation == LIO_WRITE)
			submit(operation == LIO_READ ? CALL_aio_read : CALL_aio_write, requests[i]);
	}
}

/* Without waiting, a request may have been finished and freed by the time the call returns. */
WITH_64(WRAP_IO, int, lio_listio, 4, begin_list(&call, (int)a, b, (int)c),
	end_wait(&call, b, (int)a == LIO_WAIT ? (int)c : 0, result), lio_listio, .fd = NO_FD)

MOVED_TO_LIBC(aio_read, "2.2.5");
MOVED_TO_LIBC(aio_read64, "2.2.5");
MOVED_TO_LIBC(aio_write, "2.2.5");
MOVED_TO_LIBC(aio_write64, "2.2.5");
MOVED_TO_LIBC(aio_fsync, "2.2.5");
MOVED_TO_LIBC(aio_fsync64, "2.2.5");
MOVED_TO_LIBC(aio_error, "2.2.5");
MOVED_TO_LIBC(aio_error64, "2.2.5");
MOVED_TO_LIBC(aio_return, "2.2.5");
MOVED_TO_LIBC(aio_return64, "2.2.5");
MOVED_TO_LIBC(aio_suspend, "2.2.5");
MOVED_TO_LIBC(aio_suspend64, "2.2.5");
MOVED_TO_LIBC(lio_listio, "2.4");
MOVED_TO_LIBC(lio_listio64, "2.4");
