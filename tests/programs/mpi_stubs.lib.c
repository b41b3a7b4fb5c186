int MPI_Init(int *argc, char ***argv)
{
	return argc && argv ? 42 : 0;
}

#ifdef PROFILING
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
#endif
