// busy_sites SCENARIO COUNT: many short constructs or calls, in known numbers.
// build: -fopenmp
#include "work.h"

#include <fcntl.h>
#include <omp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../../include/lo2s.h"

static long count;

#define SPIN(steps)                                                                                \
	for (long step = (steps); step > 0; step--)                                                \
	__asm__ volatile("" : "+r"(step))

static void regions(void)
{
	for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
		SPIN(1);
	}
}

static void constructs(void)
{
	long sum = 0;
	for (long i = 0; i < count / 10; i++) {
#pragma omp parallel num_threads(2)
		{
#pragma omp for schedule(dynamic)
			for (int j = 0; j < 4; j++)
				SPIN(10);
#pragma omp single
			sum++;
#pragma omp critical
			sum++;
#pragma omp barrier
#pragma omp for ordered
			for (int j = 0; j < 2; j++) {
#pragma omp ordered
				sum++;
			}
		}
	}
	REQUIRE(sum == count / 10 * 5);
}

static void split(long leaves)
{
	if (leaves < 2)
		return;
#pragma omp task
	split(leaves / 2);
#pragma omp task
	split(leaves - leaves / 2);
#pragma omp taskwait
}

static void tasks(void)
{
	long chain = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
	{
		split(count / 4);
		for (long i = 0; i < count / 10; i++) {
#pragma omp task depend(inout : chain) shared(chain)
			chain++;
			if (i % 16 == 0) {
#pragma omp taskwait
			}
		}
#pragma omp taskloop num_tasks(1000)
		for (int i = 0; i < 1000; i++)
			SPIN(10);
	}
	REQUIRE(chain == count / 10);
}

static void locks(void)
{
	long sum = 0;
	omp_lock_t shared;
	omp_init_lock(&shared);
#pragma omp parallel num_threads(2)
	{
		omp_nest_lock_t own;
		omp_init_nest_lock(&own);
		for (long i = 0; i < count / 4; i++) {
			omp_set_nest_lock(&own);
			omp_set_lock(&shared);
			sum++;
			omp_unset_lock(&shared);
			omp_unset_nest_lock(&own);
		}
	}
	REQUIRE(sum == count / 4 * 2);
}

static void io(void)
{
	char data[300] = { 0 };
	int null = open("/dev/null", O_WRONLY), zero = open("/dev/zero", O_RDONLY);
	for (long i = 0; i < count / 2; i++) {
		REQUIRE(write(null, data, (size_t)i % 300) == i % 300);
		REQUIRE(read(i % 7 ? zero : null, data, 5) == (i % 7 ? 5 : -1));
		if (i % 20)
			continue;
		int fd = open(i % 40 ? "odd" : "even", O_CREAT | O_WRONLY, 0600);
		REQUIRE(pwrite(fd, data, 9, 0) == 9 && !close(fd));
		REQUIRE(access("missing", F_OK) < 0);
	}
}

static void user_regions(void)
{
	int null = open("/dev/null", O_WRONLY);
	for (long i = 0; i < count / 3; i++) {
		lo2s_region_begin("step");
		lo2s_region_begin(i % 2 ? "odd" : "even");
		REQUIRE(write(null, "xy", 2) == 2);
		lo2s_region_end();
		lo2s_region_end();
	}
}

static void write_null(long times)
{
	int null = open("/dev/null", O_WRONLY);
	for (long i = 0; i < times; i++)
		REQUIRE(write(null, "x", 1) == 1);
	close(null);
}

static void *write_some(void *unused)
{
	write_null(count / 100);
	return unused;
}

/** Threads come and go, a child goes on where its parent was, and then there is an exec. */
static void family(void)
{
	write_null(count);
	for (int i = 0; i < 20; i++) {
		pthread_t thread;
		REQUIRE(!pthread_create(&thread, NULL, write_some, NULL) &&
			!pthread_join(thread, NULL));
	}
	pid_t child = fork();
	write_null(count);
	if (!child)
		_exit(0);
	REQUIRE(waitpid(child, NULL, 0) == child);
	execl("/proc/self/exe", "busy_sites", "io", "1000", NULL);
}

static int zero_fd;
static volatile long handled;

static void handle(int signal_number)
{
	char byte;
	handled += signal_number && read(zero_fd, &byte, 1) == 1;
}

static void signals(void)
{
	zero_fd = open("/dev/zero", O_RDONLY);
	signal(SIGALRM, handle);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	write_null(count);
	signal(SIGALRM, SIG_IGN);
	printf("%ld\n", handled);
}

static void paused(void)
{
	for (int i = 0; i < 6; i++) {
		if (i % 2)
			lo2s_pause();
		write_null(i % 2 ? 77777 : count);
		lo2s_resume();
	}
}

/** One instance of a busy site sleeps. */
static void outlier(void)
{
	for (long i = 0; i < count; i++) {
		lo2s_region_begin("step");
		if (i == count - 1000)
			usleep(30000);
		lo2s_region_end();
	}
}

OWN_FRAME static void heavy(void)
{
	SPIN(120000); // mark: heavy
}

OWN_FRAME static void light(void)
{
	SPIN(30000);
}

OWN_FRAME static void uneven(long heavy_thread)
{
#pragma omp parallel num_threads(2) // mark: uneven
	if (omp_get_thread_num() == heavy_thread)
		heavy();
	else
		light();
}

/** Has more instances than a process keeps by default. */
static void start_folding(void)
{
	for (int i = 0; i < 210000; i++) {
		lo2s_region_begin("start");
		lo2s_region_end();
	}
}

static void imbalance(void)
{
	start_folding();
	for (long i = 0; i < count; i++)
		uneven(0);
}

static void turns(void)
{
	start_folding();
	for (long i = 0; i < count; i++)
		uneven(i % 2);
}

static void contention(void)
{
	start_folding();
#pragma omp parallel num_threads(2)
	for (long i = 0; i < count; i++) {
#pragma omp critical // mark: critical
		heavy();
		light();
	}
}

OWN_FRAME static void burn_early(void)
{
	BURN_MS(2000 / count);
}

OWN_FRAME static void burn_late(void)
{
	BURN_MS(2000 / count);
}

static void burn(void)
{
	start_folding();
#pragma omp parallel num_threads(count)
	burn_early();
#pragma omp parallel num_threads(count)
	burn_late();
}

/** Writes until it is killed. The file "progress" has the number of writes at each 10 ms. */
static void endless(void)
{
	int fd = open("progress", O_CREAT | O_RDWR, 0644), null = open("/dev/null", O_WRONLY);
	REQUIRE(!ftruncate(fd, 1 << 20));
	long *progress = mmap(NULL, 1 << 20, PROT_WRITE, MAP_SHARED, fd, 0);
	double start = omp_get_wtime();
	for (long i = 1;; i++) {
		REQUIRE(write(null, "x", 1) == 1);
		progress[(long)((omp_get_wtime() - start) * 100)] = i;
		if (i == count)
			PUT(1, "folding\n");
	}
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { SCENARIO(regions),	SCENARIO(constructs), SCENARIO(tasks),
			  SCENARIO(locks),	SCENARIO(io),	      SCENARIO(user_regions),
			  SCENARIO(family),	SCENARIO(signals),    SCENARIO(paused),
			  SCENARIO(outlier),	SCENARIO(imbalance),  SCENARIO(turns),
			  SCENARIO(contention), SCENARIO(burn),	      SCENARIO(endless) };
	REQUIRE(argc == 3);
	count = strtol(argv[2], NULL, 10);
	size_t chosen = 0;
	while (strcmp(scenarios[chosen].name, argv[1]))
		REQUIRE(++chosen < sizeof(scenarios) / sizeof(*scenarios));
	scenarios[chosen].run();
	return 0;
}
