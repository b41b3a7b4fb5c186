/* A serial program with stubs of MPI in a library. -DPROFILING makes that an unknown MPI. */
// build: -lmpi_stubs
#include "check.h"

int MPI_Init(int *argc, char ***argv);

int main(int argc, char **argv)
{
	REQUIRE(MPI_Init(&argc, &argv) == 42);
	PASS("mpi_stubs");
}
