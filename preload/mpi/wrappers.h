/* A wrapper for each row of protocol/mpi_calls.h, and for its twin with large counts. */
#pragma once

#include "preload/mpi/call.h"

#define NO_TWIN(...)
#define TWIN_ENUMERATOR(name, ...) MPI_CALL_##name##_c,
enum {
	BEFORE_FIRST_TWIN = MPI_CALL_COUNT - 1,
	MPI_CALLS(NO_TWIN, TWIN_ENUMERATOR) MPI_WRAPPER_COUNT
};

struct mpi_wrapper {
	const char *name; /**< With the P of the profiling interface. */
	void *wrapper;
	const char *letters;
	uint16_t call;
	uint8_t kind, operation;
};

#pragma GCC visibility push(hidden)
extern const struct mpi_wrapper mpi_wrappers[MPI_WRAPPER_COUNT];
extern struct mpi_function mpi_functions[MPI_WRAPPER_COUNT];
#pragma GCC visibility pop

/** Makes a wrapper ready to be called. */
void mpi_function_init(size_t index, void *real);
