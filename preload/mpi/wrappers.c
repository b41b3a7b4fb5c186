#include "preload/mpi/wrappers.h"

#include "preload/interpose/arguments.h"
#include "preload/mpi/collectives.h"
#include "preload/mpi/messages.h"
#include "preload/mpi/windows.h"

struct mpi_function mpi_functions[MPI_WRAPPER_COUNT];

static int record_plain(struct mpi_call *call)
{
	mpi_begin(call);
	int result = mpi_run(call);
	enum mpi_kind kind = call->function->kind;
	if (!result && kind == KIND_INIT)
		communicators_start();
	else if (!result && kind == KIND_FINALIZE)
		communicators_stop();
	else if (kind == KIND_SESSION)
		mpi_lock.is_needed = true;
	mpi_end(call);
	return result;
}

/** A blocking read says how much it has got. All others count what they ask for. */
static int record_file_access(struct mpi_call *call)
{
	struct status_room room;
	const void *status = has(call, 'S') ? mpi_status(call, &room) : NULL;
	mpi_begin(call);
	int result = mpi_run(call);
	if (!result && has(call, 'n'))
		call->other_bytes = bytes_argument(call, 'n', 't');
	if (call->other_bytes && status)
		call->other_bytes = status_bytes(status);
	mpi_end(call);
	return result;
}

static int (*const recorders[KIND_COUNT])(struct mpi_call *call) = {
	[KIND_OTHER] = record_plain,
	[KIND_INIT] = record_plain,
	[KIND_SESSION] = record_plain,
	[KIND_FINALIZE] = record_plain,
	[KIND_EPOCH] = record_plain,
	[KIND_FILE_CONTROL] = record_plain,
	[KIND_MESSAGE] = record_message,
	[KIND_MESSAGE_INIT] = record_message_init,
	[KIND_START] = record_start,
	[KIND_PROBE] = record_probe,
	[KIND_IPROBE] = record_probe,
	[KIND_WAIT] = record_completion,
	[KIND_TEST] = record_completion,
	[KIND_REQUEST_FREE] = record_request_free,
	[KIND_CANCEL] = record_cancel,
	[KIND_COLLECTIVE] = record_collective,
	[KIND_COLLECTIVE_INIT] = record_collective_init,
	[KIND_NEIGHBOR_INIT] = record_collective_init,
	[KIND_NEIGHBOR] = record_neighbor_collective,
	[KIND_DUPLICATE] = record_creation,
	[KIND_CREATE] = record_creation,
	[KIND_WINDOW_CREATE] = record_creation,
	[KIND_FREE] = record_free,
	[KIND_WINDOW_FREE] = record_free,
	[KIND_ACCESS] = record_access,
	[KIND_ATOMIC] = record_access,
	[KIND_FENCE] = record_synchronisation,
	[KIND_LOCK] = record_synchronisation,
	[KIND_UNLOCK] = record_synchronisation,
	[KIND_FLUSH] = record_synchronisation,
	[KIND_FILE] = record_file_access,
};

static int dispatch(const struct mpi_function *function, long *arguments, void *caller)
{
	struct mpi_call call = { .function = function,
				 .arguments = arguments,
				 .caller = (uintptr_t)caller };
	if (!recording(DOMAIN_MPI))
		return mpi_through(&call);
	if (mpi_claim_thread(&call, (uintptr_t)&call))
		return recorders[function->kind](&call);
	/* A callback of the program may free a communicator, whose handle is then used again. */
	if (function->kind == KIND_FREE) {
		LOCKED;
		communicator_forget(handle_behind(&call, 'C'), OF_COMMUNICATOR);
	}
	return mpi_through(&call);
}

#define WRAPPER(name, kind, operation, letters, count)                                             \
	_Static_assert(sizeof(letters) == (count) + 1, "a letter for each argument");              \
	static int wrap_##name(PARAMS_##count)                                                     \
	{                                                                                          \
		long arguments[1 + ((count) <= FEW_ARGUMENTS ? FEW_ARGUMENTS : MAX_ARGUMENTS)] = { \
			0, ARGS_##count                                                            \
		};                                                                                 \
		return dispatch(&mpi_functions[MPI_CALL_##name], arguments + 1,                    \
				__builtin_return_address(0));                                      \
	}
#define TWIN_WRAPPER(name, ...) WRAPPER(name##_c, __VA_ARGS__)
// NOLINTBEGIN(readability-function-size): MPI dictates the parameters.
MPI_CALLS(WRAPPER, WRAPPER)
MPI_CALLS(NO_TWIN, TWIN_WRAPPER)
// NOLINTEND(readability-function-size)

#define ROW(symbol, name, kind, operation, letters)                                                \
	{ "PMPI_" #symbol, (void *)wrap_##symbol, letters,                                         \
	  MPI_CALL_##name, KIND_##kind,		  OPERATION_##operation },
#define OWN_ROW(name, kind, operation, letters, count) ROW(name, name, kind, operation, letters)
#define TWIN_ROW(name, kind, operation, letters, count)                                            \
	ROW(name##_c, name, kind, operation, letters)
const struct mpi_wrapper mpi_wrappers[MPI_WRAPPER_COUNT] = { MPI_CALLS(OWN_ROW, OWN_ROW)
								     MPI_CALLS(NO_TWIN, TWIN_ROW) };

void mpi_function_init(size_t index, void *real)
{
	const struct mpi_wrapper *row = &mpi_wrappers[index];
	struct mpi_function *function = &mpi_functions[index];
	*function = (struct mpi_function){ .real = real,
					   .name = row->call,
					   .kind = row->kind,
					   .operation = row->operation,
					   .has_large_counts = index >= MPI_CALL_COUNT };
	for (const char *letter = row->letters; *letter; letter++)
		function->positions[*letter - 'A'] = ++function->argument_count;
}
