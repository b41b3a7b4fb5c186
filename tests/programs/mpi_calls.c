/* Makes one call of each kind on three ranks, and checks what MPI answers. */
#include "check.h"

#include <mpi.h>

#define RANKS 3
#define WORLD MPI_COMM_WORLD

static int rank, next, previous;
static int out[64], in[64];

static void blocking(void)
{
	MPI_Status status;
	MPI_Datatype triple;
	MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
	MPI_Type_commit(&triple);
	if (rank == 0) {
		MPI_Send(out, 2, triple, 1, 11, WORLD); // mark: send
		MPI_Ssend(out, 5, MPI_INT, 2, 12, WORLD);
		MPI_Send(out, 6, MPI_INT, 2, 13, WORLD);
		MPI_Send(out, 7, MPI_INT, 2, 14, WORLD);
	} else if (rank == 1) {
		MPI_Recv(in, 10, triple, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
	} else {
		MPI_Message message;
		MPI_Request request;
		MPI_Probe(0, MPI_ANY_TAG, WORLD, &status);
		MPI_Recv(in, 64, MPI_INT, 0, 12, WORLD, &status);
		REQUIRE(status.MPI_SOURCE == 0 && status.MPI_TAG == 12);
		MPI_Mprobe(MPI_ANY_SOURCE, 13, WORLD, &message, MPI_STATUS_IGNORE);
		MPI_Mrecv(in, 64, MPI_INT, &message, MPI_STATUS_IGNORE);
		MPI_Mprobe(0, 14, WORLD, &message, MPI_STATUS_IGNORE);
		MPI_Imrecv(in, 64, MPI_INT, &message, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Type_free(&triple);
	MPI_Sendrecv(out, 1, MPI_INT, next, 15, in, 1, MPI_INT, previous, 15, WORLD,
		     MPI_STATUS_IGNORE);
	REQUIRE(in[0] == previous);
	MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 16, in, 1, MPI_INT, MPI_PROC_NULL, 16, WORLD,
		     &status);
	MPI_Sendrecv(out, 2, MPI_INT, 0, 17, in, 2, MPI_INT, 0, 17, MPI_COMM_SELF, &status);
}

/* More than the wrapper keeps on its stack.  The sends share one handle in most MPIs. */
static void start_many(MPI_Request requests[40], int tag)
{
	for (int i = 0; i < 20; i++) {
		MPI_Irecv(in + i, 1, MPI_INT, i % 2 ? previous : MPI_ANY_SOURCE, tag, WORLD,
			  &requests[i]);
		MPI_Isend(out, 1, MPI_INT, next, tag, WORLD, &requests[20 + i]);
	}
}

static void non_blocking(void)
{
	MPI_Request requests[40];
	MPI_Status status;
	int indices[40], count, flag = 0;
	start_many(requests, 21);
	MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
	start_many(requests, 22);
	for (int i = 0; i < 40; i++)
		MPI_Waitany(40, requests, &count, MPI_STATUS_IGNORE);
	start_many(requests, 23);
	for (int left = 40; left; left -= count)
		MPI_Waitsome(40, requests, &count, indices, MPI_STATUSES_IGNORE);
	start_many(requests, 24);
	for (int left = 40; left; left -= count)
		MPI_Testsome(40, requests, &count, indices, MPI_STATUSES_IGNORE);
	start_many(requests, 25);
	while (!flag)
		MPI_Testall(40, requests, &flag, MPI_STATUSES_IGNORE);

	MPI_Irecv(in, 1, MPI_INT, previous, 26, WORLD, requests);
	MPI_Cancel(requests);
	MPI_Wait(requests, &status);
	MPI_Test_cancelled(&status, &flag);
	REQUIRE(flag);

	MPI_Recv_init(in, 8, MPI_INT, previous, 27, WORLD, &requests[0]);
	MPI_Send_init(out, 8, MPI_INT, next, 27, WORLD, &requests[1]);
	for (int i = 0; i < 3; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

static void collectives(void)
{
	const int counts[RANKS] = { 1, 2, 3 }, places[RANKS] = { 0, 4, 8 },
		  own[RANKS] = { rank + 1, rank + 1, rank + 1 };
	const int bytes[RANKS] = { 0, 16, 32 };
	const MPI_Datatype types[RANKS] = { MPI_INT, MPI_INT, MPI_INT };
	MPI_Datatype only_at_root = rank == 1 ? MPI_INT : MPI_DATATYPE_NULL;
	MPI_Request request;
	MPI_Barrier(WORLD);
	MPI_Bcast(in, 5, MPI_INT, 1, WORLD);
	MPI_Gather(out, 2, MPI_INT, in, 2, only_at_root, 1, WORLD);
	MPI_Gatherv(out, rank + 1, MPI_INT, in, rank == 1 ? counts : NULL, places, only_at_root, 1,
		    WORLD);
	MPI_Scatter(out, 3, only_at_root, in, 3, MPI_INT, 1, WORLD);
	MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, MPI_INT, WORLD);
	MPI_Alltoallw(out, own, bytes, types, in, counts, bytes, types, WORLD);
	MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, 1, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
	MPI_Iallreduce(out, in, 7, MPI_INT, MPI_SUM, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	REQUIRE(in[0] == 3);
}

static void communicators(void)
{
	MPI_Comm reversed, copy, ring, half, inter;
	MPI_Request request;
	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	/* The second has the handle of the first. */
	for (int tag = 31; tag <= 32; tag++) {
		MPI_Comm_idup(reversed, &copy, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		request = MPI_REQUEST_NULL;
		if (rank == 2)
			MPI_Send(out, 1, MPI_INT, 2, tag, copy);
		else if (rank == 0)
			MPI_Irecv(in, 1, MPI_INT, 0, tag, copy, &request);
		MPI_Comm_free(&copy);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Cart_create(WORLD, 1, (int[]){ RANKS }, (int[]){ 1 }, 0, &ring);
	MPI_Neighbor_alltoall(out, 5, MPI_INT, in, 5, MPI_INT, ring);

	MPI_Comm_split(WORLD, rank > 0, rank, &half);
	MPI_Intercomm_create(half, 0, WORLD, rank ? 0 : 1, 99, &inter);
	if (rank == 0)
		MPI_Send(out, 3, MPI_INT, 1, 33, inter);
	else if (rank == 2)
		MPI_Recv(in, 3, MPI_INT, 0, 33, inter, MPI_STATUS_IGNORE);
}

static void one_sided(void)
{
	MPI_Win window;
	int *memory;
	MPI_Win_allocate(sizeof(in), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, 4, MPI_INT, next, 0, 4, MPI_INT, window);
	MPI_Win_fence(0, window);
	REQUIRE(memory[0] == previous);
	MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
	MPI_Get(in, 2, MPI_INT, next, 0, 2, MPI_INT, window);
	MPI_Fetch_and_op(out, in + 8, MPI_INT, next, 8, MPI_SUM, window);
	MPI_Win_unlock(next, window);
	MPI_Win_free(&window);
}

static void files(void)
{
	MPI_File file;
	REQUIRE(!MPI_File_open(WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
			       &file));
	MPI_File_write_at_all(file, 40L * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_Barrier(WORLD);
	MPI_File_read_at(file, 40L * next, in, 5, MPI_INT, MPI_STATUS_IGNORE);
	REQUIRE(in[0] == next);
	MPI_File_close(&file);
}

/* Only this communicator returns its errors, so a question of the wrapper's would be fatal. */
static void errors(void)
{
	MPI_Comm lenient;
	MPI_Comm_dup(WORLD, &lenient);
	MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
	REQUIRE(MPI_Rsend(out, 1, MPI_INT, RANKS, 0, lenient));
	REQUIRE(MPI_Rsend(out, 1, MPI_DATATYPE_NULL, next, 0, lenient));
	REQUIRE(MPI_Rsend(out, -1, MPI_INT, next, 0, lenient));
	REQUIRE(MPI_Rsend(out, 1, MPI_INT, next, -5, lenient));
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	next = (rank + 1) % RANKS;
	previous = (rank + RANKS - 1) % RANKS;
	out[0] = rank;
	blocking();
	non_blocking();
	collectives();
	communicators();
	one_sided();
	files();
	errors();
	MPI_Finalize();
	if (!rank)
		PASS("mpi_calls");
}
