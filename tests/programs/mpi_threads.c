/*
 * The threads of two ranks exchange messages at once, each on a communicator of its own. They are
 * so many that MPI uses a request's handle several times before its first owner has returned.
 */
#include "check.h"

#include <mpi.h>

#define THREADS 12
#define MESSAGES 500

static int rank;
static MPI_Comm communicators[THREADS];

static void *exchange(void *argument)
{
	int thread = (int)((MPI_Comm *)argument - communicators);
	for (int i = 0; i < MESSAGES; i++) {
		int out[THREADS] = { i }, in[THREADS];
		MPI_Request requests[2];
		MPI_Irecv(in, THREADS, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, communicators[thread],
			  &requests[0]);
		MPI_Isend(out, thread + 1, MPI_INT, 1 - rank, thread, communicators[thread],
			  &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		REQUIRE(in[0] == i);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int level;
	pthread_t threads[THREADS];
	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
	REQUIRE(level == MPI_THREAD_MULTIPLE);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &communicators[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, exchange, &communicators[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return MPI_Finalize();
}
