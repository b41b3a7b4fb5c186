// An error handler throws an exception out of one call. The calls after it are still recorded.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include <cstdio>

static void raise_error(MPI_Comm * /*unused*/, int *code, ...) // NOLINT(cert-dcl50-cpp)
{
	throw int(*code);
}

int main()
{
	MPI_Init(nullptr, nullptr);
	MPI_Errhandler handler;
	MPI_Comm_create_errhandler(raise_error, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	try {
		MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
	} catch (int) {
		std::puts("caught");
	}
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
