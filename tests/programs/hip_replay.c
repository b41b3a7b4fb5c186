/* Replays activity through the stand-in for rocprofiler-sdk. Prints the time it counts from. */
#include "check.h"

#include "../stand_ins/rocprofiler.h"

#define HOST_TO_HOST 1
#define TO_DEVICE 2
#define TO_HOST 3
#define DEVICE_TO_DEVICE 4

static uint64_t base;

static uint64_t at(uint64_t ms)
{
	return sdk_clock(base + ms * 1000000);
}

static OWN_FRAME void kernel(uint64_t agent, uint64_t queue, uint64_t id, uint64_t start_ms)
{
	sdk_dispatch(sdk_call("hipLaunchKernel"), agent, queue, id, at(start_ms), at(start_ms + 2));
}

static OWN_FRAME void copy(uint32_t direction, uint64_t from, uint64_t to, uint64_t start_ms)
{
	sdk_copy(sdk_call("hipMemcpy"), direction, from, to, start_ms << 30, at(start_ms),
		 at(start_ms + 1));
}

static void load_kernels(void)
{
	sdk_load_kernel(1, "_Z5saxpyPf.kd");
	sdk_load_kernel(1 + (1 << 20), "plain");
}

static OWN_FRAME void mixed(void)
{
	load_kernels();
	sdk_call("hipMalloc");
	sdk_call("hipLaunchHostFunc");
	sdk_call("hipGraphAddMemcpyNode");
	kernel(FIRST_GPU, 0, 1, 20); // mark: late launch
	copy(TO_HOST, SECOND_GPU, CPU_AGENT, 30);
	sdk_drop(3);
	kernel(SECOND_GPU, 4, 99, 5);
	sdk_overflow();
	kernel(FIRST_GPU, 0, 1 + (1 << 20), 10);
	kernel(FIRST_GPU, 0, 1, 11);
	copy(TO_DEVICE, CPU_AGENT, SECOND_GPU, 2);
	copy(DEVICE_TO_DEVICE, FIRST_GPU, SECOND_GPU, 8);
	copy(DEVICE_TO_DEVICE, FIRST_GPU, FIRST_GPU, 4);
	copy(HOST_TO_HOST, CPU_AGENT, CPU_AGENT, 12);
	sdk_drop(2);
	sdk_dispatch(sdk_call("hipMemsetAsync"), FIRST_GPU, 0, 1, 0, 0);
	sdk_call("hipDeviceSynchronize");
}

static void await_flush(void)
{
	while (sdk_pending())
		usleep(1000);
}

static void killed(void)
{
	load_kernels();
	kernel(FIRST_GPU, 0, 1, 1);
	await_flush();
	sdk_call("hipLaunchKernel");
	raise(SIGKILL);
}

static void hangs(void)
{
	load_kernels();
	kernel(FIRST_GPU, 0, 1, 1);
	await_flush();
	sdk_hang();
	kernel(FIRST_GPU, 0, 1, 5);
}

/* The first child is the first to use a device. The second inherits a buffer that is not empty. */
static void forks(void)
{
	pid_t child = fork();
	load_kernels();
	kernel(child ? FIRST_GPU : SECOND_GPU, 0, 1, 1);
	if (child) {
		REQUIRE(exit_code(child) == 0);
		child = fork();
		REQUIRE(!child || exit_code(child) == 0);
	}
}

/* It awaits two flushes, as the first may have been under way when the main thread ended. */
static void *outlive(void *main_thread)
{
	REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
	for (uint64_t start_ms = 5; start_ms <= 10; start_ms += 5) {
		kernel(FIRST_GPU, 0, 1, start_ms);
		await_flush();
	}
	return NULL;
}

/* A thread that did not block the signal would die of it. */
static void undisturbed(void)
{
	load_kernels();
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	REQUIRE(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
	kernel(FIRST_GPU, 0, 1, 1);
	await_flush();
	kill(getpid(), SIGUSR1);
	REQUIRE(sigwaitinfo(&set, NULL) == SIGUSR1);
	static pthread_t main_thread, other;
	main_thread = pthread_self();
	REQUIRE(pthread_create(&other, NULL, outlive, &main_thread) == 0);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	sdk_start();
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	base = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	printf("%lu\n", base);
	fflush(stdout);
	/* All that is replayed lies in this time. */
	usleep(40000);
	if (!strcmp(argv[1], "mixed"))
		mixed();
	else if (!strcmp(argv[1], "killed"))
		killed();
	else if (!strcmp(argv[1], "hangs"))
		hangs();
	else if (!strcmp(argv[1], "forks"))
		forks();
	else
		undisturbed();
	return 0;
}
