// Faults of two threads at pthread's locks, and their harmless look-alikes. See advice.h.
// build: -O2
#include "advice.h"

#include <semaphore.h>

static pthread_mutex_t shared_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rw = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t step_barrier;
static sem_t turn, jobs, results;
static volatile long counter;
static volatile bool is_over;

OWN_FRAME static void step(long microseconds)
{
	compute(microseconds);
}

static void on_two_threads(void *(*routine)(void *))
{
	pthread_t threads[2];
	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, routine, (void *)i);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

#define HOLDING(take, release)                                                                     \
	for (int job = 0; job < 100; job++) {                                                      \
		take;                                                                              \
		step(is_fixed ? 1 : 3000);                                                         \
		release;                                                                           \
		step(is_fixed ? 3200 : 200);                                                       \
	}

OWN_FRAME static void *hold_mutex(void *unused)
{
	HOLDING(pthread_mutex_lock(&shared_mutex), pthread_mutex_unlock(&shared_mutex))
	return unused;
}

OWN_FRAME static void *hold_rwlock(void *unused)
{
	HOLDING(pthread_rwlock_wrlock(&rw), pthread_rwlock_unlock(&rw)) // mark: rwlock
	return unused;
}

OWN_FRAME static void *hold_semaphore(void *unused)
{
	HOLDING(sem_wait(&turn), sem_post(&turn)) // mark: semaphore
	return unused;
}

OWN_FRAME static void *count(void *unused)
{
	for (int i = 0; i < 4000000; i++) {
		if (!is_fixed || i % 10000 == 0) {
			pthread_mutex_lock(&shared_mutex);
			counter++;
			pthread_mutex_unlock(&shared_mutex);
		}
		for (volatile int work = 0; work < 20; work++)
			continue;
	}
	return unused;
}

OWN_FRAME static void *meet(void *rank)
{
	for (int job = 0; job < 100; job++) {
		step(is_fixed ? 3000 : rank ? 5000 : 1000);
		pthread_barrier_wait(&step_barrier);
	}
	return NULL;
}

OWN_FRAME static void *serve(void *unused)
{
	while (!sem_wait(&jobs) && !is_over) {
		step(3000);
		sem_post(&results);
	}
	return unused;
}

OWN_FRAME static void *pass_gate(void *unused)
{
	pthread_mutex_lock(&shared_mutex);
	pthread_mutex_unlock(&shared_mutex);
	return unused;
}

OWN_FRAME static void *beat(void *unused)
{
	while (!is_over)
		usleep(20000);
	return unused;
}

static void mutex(void)
{
	on_two_threads(hold_mutex);
}

static void rwlock(void)
{
	on_two_threads(hold_rwlock);
}

static void semaphore(void)
{
	sem_init(&turn, 0, 1);
	on_two_threads(hold_semaphore);
}

static void short_holds(void)
{
	on_two_threads(count);
}

static void barrier(void)
{
	pthread_barrier_init(&step_barrier, NULL, 2);
	on_two_threads(meet);
}

/** One job at a time, so the workers are mostly idle. */
static void idle_pool(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, serve, NULL);
	for (int job = 0; job < 100; job++) {
		sem_post(&jobs);
		sem_wait(&results);
	}
	is_over = true;
	for (int i = 0; i < 3; i++)
		sem_post(&jobs);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

/** A thread with nothing to do waits for a mutex until the end. */
static void gate(void)
{
	pthread_t thread;
	pthread_mutex_lock(&shared_mutex);
	pthread_create(&thread, NULL, pass_gate, NULL);
	step(300000);
	pthread_mutex_unlock(&shared_mutex);
	pthread_join(thread, NULL);
}

/** A thread sleeps again and again, while another one works and then waits for a timeout. */
static void heartbeat(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, beat, NULL);
	step(200000);
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	sem_timedwait(&jobs, &deadline);
	is_over = true;
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct advice_case cases[] = {
		{ "mutex", mutex },
		{ "rwlock", rwlock },
		{ "semaphore", semaphore },
		{ "short_holds", short_holds },
		{ "barrier", barrier },
		{ "idle_pool", idle_pool },
		{ "gate", gate },
		{ "heartbeat", heartbeat },
		{ 0 },
	};
	run_case(cases, argc, argv);
}
