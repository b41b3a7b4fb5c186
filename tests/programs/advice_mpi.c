// Faults of a job of two ranks. See advice.h.
// build: -O2
#include "advice.h"

#include <mpi.h>

static int rank;

OWN_FRAME static void own_work(void)
{
	compute(4000);
}

/** Only one rank has it. */
OWN_FRAME static void extra_work(int owner)
{
	compute(!is_fixed && rank == owner ? 5000 : 0);
}

static void late_sender(void)
{
	for (int step = 0; step < 100; step++) {
		own_work();
		extra_work(step % 2);
		MPI_Sendrecv_replace(&step, 1, MPI_INT, !rank, 0, !rank, 0, MPI_COMM_WORLD,
				     MPI_STATUS_IGNORE);
	}
}

static void late_receiver(void)
{
	for (int step = 0; step < 100; step++) {
		own_work();
		extra_work(step % 2);
		if (rank == step % 2)
			MPI_Recv(&step, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Ssend(&step, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
	}
}

static void collective(void)
{
	for (int step = 0; step < 100; step++) {
		own_work();
		extra_work(step % 2);
		MPI_Barrier(MPI_COMM_WORLD);
	}
}

static void slow_rank(void)
{
	for (int step = 0; step < 100; step++) {
		own_work();
		extra_work(1);
	}
	MPI_Barrier(MPI_COMM_WORLD);
}

static void tiny_messages(void)
{
	static double sent[1000], received[1000];
	int count = is_fixed ? 1000 : 1;
	for (int step = 0; step < 1000; step++) {
		compute(300);
		for (int i = 0; i < 1000; i += count)
			MPI_Sendrecv(sent + i, count, MPI_DOUBLE, !rank, 0, received + i, count,
				     MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	static const struct advice_case cases[] = {
		{ "late_sender", late_sender },	    { "late_receiver", late_receiver },
		{ "collective", collective },	    { "slow_rank", slow_rank },
		{ "tiny_messages", tiny_messages }, { 0 },
	};
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	run_case(cases, argc, argv);
	MPI_Finalize();
}
