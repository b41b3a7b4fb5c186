/* Has no MPI, and finds none. Given a library that has, it loads and runs that. */
#include "check.h"

#include <dlfcn.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern int PMPI_Comm_rank(void) __attribute__((weak));

int main(int argc, char **argv)
{
	REQUIRE(!MPI_Init && !PMPI_Comm_rank);
	REQUIRE(!dlsym(RTLD_DEFAULT, "MPI_Init") && !dlsym(RTLD_DEFAULT, "PMPI_Send") &&
		!dlsym(RTLD_DEFAULT, "mpi_init_"));
	if (argc < 2) {
		PASS("mpi_loader");
		return 0;
	}
	void *library = dlopen(argv[1], RTLD_LOCAL | (argc > 2 ? RTLD_LAZY : RTLD_NOW));
	REQUIRE(library);
	return ((int (*)(void))dlsym(library, "exchange"))();
}
