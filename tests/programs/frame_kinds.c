// Spends equal times below each kind of frame that an unwinder must get past, and then waits.
// build: -O2
#include "check.h"

#include <alloca.h>

#define MILLISECONDS 300

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

/* On Arm, its return address never leaves the register. */
OWN_FRAME static void leaf(void)
{
	for (int spin = 0; spin < 200000; spin++)
		__asm__ volatile("" : "+r"(spin));
}

OWN_FRAME static void burn(void)
{
	for (long end = cpu_time_us() + 1000L * MILLISECONDS; cpu_time_us() < end;)
		leaf();
}

OWN_FRAME static void large_frame(void)
{
	char room[40000];
	memset(room, 0, sizeof(room));
	burn();
	__asm__ volatile("" ::"r"(room) : "memory");
}

OWN_FRAME static void variable_frame(size_t size)
{
	char *room = alloca(size);
	burn();
	__asm__ volatile("" ::"r"(room) : "memory");
}

OWN_FRAME static void handler(int signal)
{
	burn();
	REQUIRE(signal == SIGUSR1);
}

OWN_FRAME static void interrupted(void)
{
	struct sigaction action = { .sa_handler = handler };
	REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

OWN_FRAME static int compare(const void *left, const void *right)
{
	burn();
	return *(const int *)left - *(const int *)right;
}

OWN_FRAME static void through_libc(void)
{
	qsort((int[]){ 2, 1 }, 2, sizeof(int), compare);
}

/* Much of its time is in the PLT, which on Arm has no table. */
OWN_FRAME static void through_plt(void)
{
	for (long end = cpu_time_us() + 1000L * MILLISECONDS; cpu_time_us() < end;)
		for (int i = 0; i < 20000; i++)
			REQUIRE(fileno_unlocked(stdout) == 1);
}

OWN_FRAME static void *hold(void *unused)
{
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	burn();
	usleep(2000 * MILLISECONDS); // mark: sleep
	pthread_mutex_unlock(&lock);
	return unused;
}

OWN_FRAME static void wait_for_lock(void)
{
	pthread_t holder;
	pthread_barrier_init(&locked, NULL, 2);
	REQUIRE(pthread_create(&holder, NULL, hold, NULL) == 0);
	pthread_barrier_wait(&locked);
	pthread_mutex_lock(&lock); // mark: lock
	pthread_join(holder, NULL);
}

int main(int argc, char **argv)
{
	large_frame();
	variable_frame(strlen(argv[argc - 1]));
	interrupted();
	through_libc();
	through_plt();
	wait_for_lock();
	return 0;
}
