/* Two threads hand over to each other: ping_pong ROUNDS */
#include "work.h"

#include <semaphore.h>

static sem_t ping, pong;
static long rounds;

static void *answer(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		sem_wait(&ping);
		sem_post(&pong);
	}
	return unused;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	rounds = strtol(argv[1], NULL, 10);
	pthread_t thread;
	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	pthread_create(&thread, NULL, answer, NULL);
	for (long i = 0; i < rounds; i++) {
		sem_post(&ping);
		sem_wait(&pong);
	}
	return pthread_join(thread, NULL);
}
