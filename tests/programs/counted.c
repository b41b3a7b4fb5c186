/*
 * Tasks with known page faults, context switches, migrations and CPU time. Each prints its id, then
 * what the kernel says of those four since it began.
 *
 * Usage: counted threads|processes|exec|wait|pause COUNT MILLISECONDS
 */
#include "check.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../include/lo2s.h"

#define PAGES 1000
#define SLEEPS 20
#define MOVES 6

static int milliseconds;
static pthread_barrier_t all_alive;

OWN_FRAME static void fault(void)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(memory != MAP_FAILED);
	madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
	munmap((void *)memory, PAGES * page);
}

/* Returns how often it has surely changed its CPU. */
static int move(void)
{
	cpu_set_t allowed, one;
	REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	if (CPU_COUNT(&allowed) < 2)
		return 0;
	for (size_t cpu = 0, visits = 0; visits <= MOVES; cpu = (cpu + 1) % CPU_SETSIZE) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
		visits++;
	}
	return MOVES;
}

static void work(void)
{
	struct rusage before, after;
	getrusage(RUSAGE_THREAD, &before);
	long start = cpu_time_us();
	fault();
	for (int i = 0; i < SLEEPS; i++)
		usleep(200);
	int moves = move();
	BURN_MS(milliseconds);
	getrusage(RUSAGE_THREAD, &after);
	dprintf(1, "%d %d %ld %d %ld\n", gettid(), PAGES,
		after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw, moves,
		(cpu_time_us() - start) * 1000);
}

static void *work_with_others(void *unused)
{
	work();
	pthread_barrier_wait(&all_alive);
	return unused;
}

static void *work_and_exec(void *arguments)
{
	char **argv = arguments;
	work();
	execl(argv[0], argv[0], "threads", "0", argv[3], NULL);
	abort();
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 4);
	int count = number(argv[2]);
	milliseconds = number(argv[3]);
	if (!strcmp(argv[1], "exec"))
		in_thread(work_and_exec, argv);
	if (!strcmp(argv[1], "wait")) {
		PUT(1, "ready\n");
		REQUIRE(getchar() == '\n');
	}
	if (!strcmp(argv[1], "pause")) {
		lo2s_pause();
		fault();
		lo2s_resume();
	}
	work();
	for (; !strcmp(argv[1], "processes") && count; count--) {
		pid_t child = fork();
		if (!child) {
			work();
			_exit(0);
		}
		REQUIRE(exit_code(child) == 0);
	}
	pthread_t threads[count + 1];
	pthread_barrier_init(&all_alive, NULL, (unsigned)count + 1);
	for (int i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work_with_others, NULL) == 0);
	pthread_barrier_wait(&all_alive);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
