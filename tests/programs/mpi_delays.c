/* Each case plants one delay, on any number of ranks from two up. A second argument scales it. */
// build: -fopenmp
#include "check.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define STEPS 20
#define LARGE (1 << 20)

static int rank, size, last, delay_ms = 20;
static char buffer[LARGE];

OWN_FRAME static void common_work(void)
{
	BURN_MS(4);
}

OWN_FRAME static void extra_work(void)
{
	BURN_MS(delay_ms); // mark: delay
}

static void send_to(int peer, int bytes)
{
	MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, WORLD); // mark: send
}

static void receive_from(int peer)
{
	MPI_Recv(buffer, LARGE, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE); // mark: receive
}

static void balanced(void)
{
	extra_work();
	MPI_Sendrecv_replace(buffer, 4096, MPI_BYTE, (rank + 1) % size, 0, (rank + last) % size, 0,
			     WORLD, MPI_STATUS_IGNORE);
	MPI_Barrier(WORLD);
}

static void collective(void)
{
	if (rank == last)
		extra_work();
	MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_BYTE, MPI_BOR, WORLD);
}

static void broadcast(void)
{
	MPI_Request request;
	if (rank == last)
		extra_work();
	MPI_Ibcast(buffer, 8, MPI_BYTE, last, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void asleep(void)
{
	if (rank == last)
		usleep(1000U * (unsigned)delay_ms);
	MPI_Barrier(WORLD); // mark: after sleep
}

/* Only the second to last rank waits for the last directly. */
static void chain(void)
{
	if (rank == last)
		extra_work();
	else
		receive_from(rank + 1);
	if (rank)
		send_to(rank - 1, 1024);
	MPI_Barrier(WORLD);
}

static void last_sends_late(void)
{
	extra_work();
	for (int peer = 0; peer < last; peer++)
		send_to(peer, 1024);
}

static void polling(void)
{
	MPI_Request request;
	if (rank == last) {
		last_sends_late();
		return;
	}
	MPI_Irecv(buffer, LARGE, MPI_BYTE, last, 0, WORLD, &request);
	for (int is_done = 0; !is_done;)
		MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static void probing(void)
{
	if (rank == last) {
		last_sends_late();
		return;
	}
	MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
	receive_from(last);
}

static void late_receiver(void)
{
	if (rank != last) {
		send_to(last, LARGE);
		return;
	}
	extra_work();
	for (int peer = 0; peer < last; peer++)
		receive_from(peer);
}

static void in_region(void)
{
	if (rank == last)
		extra_work();
#pragma omp parallel num_threads(2)
	{
		BURN_MS(1);
#pragma omp master
		MPI_Barrier(WORLD);
	}
}

static void tiny(void)
{
	for (int i = 0; i < 2000 * delay_ms && rank <= 1; i++) {
		if (rank)
			send_to(0, 8);
		else
			receive_from(1);
	}
}

/* So many short steps that nearly all are folded. The last rank has twice the work. */
static void fine(void)
{
	for (int i = 0; i < 1000 * delay_ms; i++) {
		for (int spin = 0; spin < (rank == last ? 40000 : 20000); spin++) // mark: fine
			__asm__ volatile("" : "+r"(spin));
		MPI_Sendrecv_replace(buffer, 512, MPI_BYTE, (rank + 1) % size, i,
				     (rank + last) % size, i, WORLD, MPI_STATUS_IGNORE);
		if (i % 8 == 0)
			MPI_Barrier(WORLD);
	}
}

static void *serve(void *unused)
{
	MPI_Recv(buffer, 1, MPI_BYTE, (rank + last) % size, 1, WORLD, MPI_STATUS_IGNORE);
	return unused;
}

/* A thread of each rank waits all along, which holds nobody up. */
static void server(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, serve, NULL);
	extra_work();
	MPI_Send(buffer + 1, 1, MPI_BYTE, (rank + 1) % size, 1, WORLD);
	pthread_join(thread, NULL);
}

#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
static const struct {
	const char *name;
	void (*step)(void);
} cases[] = { CASE(balanced),  CASE(collective), CASE(broadcast), CASE(asleep),
	      CASE(chain),     CASE(polling),	 CASE(probing),	  CASE(late_receiver),
	      CASE(in_region), CASE(tiny),	 CASE(fine),	  CASE(server) };

int main(int argc, char **argv)
{
	size_t chosen = 0;
	while (strcmp(cases[chosen].name, argv[1]) != 0)
		REQUIRE(++chosen < sizeof(cases) / sizeof(*cases));
	delay_ms = argc > 2 ? number(argv[2]) : delay_ms;
	int level = cases[chosen].step == server ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
	MPI_Init_thread(&argc, &argv, level, &level);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	last = size - 1;
	for (int step = 0; step < STEPS; step++) {
		common_work();
		cases[chosen].step();
	}
	return MPI_Finalize();
}
