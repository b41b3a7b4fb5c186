/*
 * Gives known work to the stand-ins of tests/stand_ins/cuda. Prints the time that it counts from.
 */
#include "check.h"

#include <dlfcn.h>
#include <inttypes.h>

#include "tests/stand_ins/cuda/stand_in.h"

#define KERNEL CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
#define LAUNCH "__cudaLaunchKernel_v13000"

static uint64_t base;

/* As in a real program, the first call initialises the driver. */
static void start(void)
{
	stand_in_call("cudaMalloc_v3020", NULL, NULL, 0);
	base = tool_hooks.now ? tool_hooks.now() : 0;
	printf("%" PRIu64 "\n", base);
	fflush(stdout);
}

static struct work kernel(const char *name, uint32_t stream, uint64_t from, uint64_t to)
{
	return (struct work){ .kind = KERNEL,
			      .name = name,
			      .stream = stream,
			      .start = to ? base + from : 0,
			      .end = to ? base + to : 0 };
}

/* These two stand for the static runtime, which is part of the program. */
static OWN_FRAME void libcudart_static_4d8b33a1(struct work *work)
{
	stand_in_call(LAUNCH, "cuLaunchKernel", work, 1);
}

static OWN_FRAME void cudaLaunchKernel(struct work *work)
{
	libcudart_static_4d8b33a1(work);
}

static OWN_FRAME void launch(struct work work)
{
	cudaLaunchKernel(&work);
}

static void transfer(const char *call, CUpti_ActivityKind kind, uint8_t direction, uint64_t at)
{
	struct work work = { kind, NULL, 1, 3, base + at, base + at + 5, 1000 + at, direction };
	stand_in_call(call, "cuMemcpyHtoD_v2", &work, 1);
}

static void *launch_through_driver(void *unused)
{
	struct work work = kernel("from_thread", 8, 1500, 2500);
	stand_in_call("cuLaunchKernel", NULL, &work, 1);
	return unused;
}

static OWN_FRAME void mixed(void)
{
	launch(kernel("_Z5scalePfi", 7, 1000, 2000)); // mark: launch
	stand_in_call("cudaGetLastError_v3020", NULL, NULL, 0);
	struct work graph[] = { kernel("node_a", 7, 3000, 4000), kernel("node_b", 7, 4000, 4500) };
	stand_in_call("cudaGraphLaunch_v10000", "cuGraphLaunch", graph, 2);
	in_thread(launch_through_driver, NULL);
	for (uint8_t direction = 0; direction <= (uint8_t)CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
	     direction++)
		transfer("cudaMemcpy_v3020", CUPTI_ACTIVITY_KIND_MEMCPY, direction, 10 * direction);
	transfer("cudaMemcpyPeer_v4000", CUPTI_ACTIVITY_KIND_MEMCPY2, 0, 200);
	transfer("cudaMemset_v3020", CUPTI_ACTIVITY_KIND_MEMSET, 0, 300);
	stand_in_call("cudaDeviceSynchronize_v3020", "cuCtxSynchronize", NULL, 0);
}

static void *launch_many(void *stream)
{
	for (uint64_t i = 0; i < 2000; i++)
		launch(kernel("k", (uint32_t)(uintptr_t)stream, 10 * i, 10 * i + 7));
	return NULL;
}

static void many(void)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, launch_many, (void *)2) == 0);
	launch_many((void *)1);
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void lossy(void)
{
	launch(kernel("running", 7, 0, 0));
	launch(kernel("whole", 7, 10, 20));
	tool_hooks.drop(5);
}

static void unreadable(void)
{
	launch(kernel("running", 7, 0, 0));
	launch((struct work){ 0 });
	launch(kernel("whole", 7, 10, 20));
}

static void killed(void)
{
	launch(kernel("whole", 7, 10, 20));
	tool_hooks.await_delivery();
	launch(kernel("running", 7, 0, 0));
	launch(kernel("held_back", 8, 30, 40));
	raise(SIGKILL);
}

static void reset(void)
{
	launch(kernel("whole", 7, 10, 20));
	stand_in_call("cudaDeviceReset_v3020", NULL, NULL, 0);
	raise(SIGKILL);
}

static void forks(void)
{
	launch(kernel("whole", 7, 10, 20));
	pid_t child = fork();
	if (child == 0)
		exit(0);
	REQUIRE(exit_code(child) == 0);
}

/* A thread that does not block the signal would take it, and the process would die. */
static void main_leaves(void)
{
	launch(kernel("whole", 7, 10, 20));
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	REQUIRE(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
	REQUIRE(kill(getpid(), SIGUSR1) == 0);
	pthread_exit(NULL);
}

static void fatal(void)
{
	launch(kernel("unflushed", 7, 10, 20));
	tool_hooks.fail_fatally();
}

static void *cupti_function(const char *name)
{
	void *library = dlopen("libcupti.so.13", RTLD_NOW);
	REQUIRE(library);
	return dlsym(library, name);
}
#define CUPTI(function) ((__typeof__(function) *)cupti_function(#function))

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
	*buffer = malloc(*size = 4096);
	*max_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
	(void)context, (void)stream, (void)size, (void)filled;
	free(buffer);
}

static void takes_over(void)
{
	CUPTI(cuptiActivityRegisterCallbacks)(lend, discard);
	launch(kernel("taken", 7, 10, 20));
}

static void ignore(void *own, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	(void)own, (void)domain, (void)id, (void)data;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { { "mixed", mixed },	  { "many", many },
			  { "lossy", lossy },	  { "unreadable", unreadable },
			  { "killed", killed },	  { "reset", reset },
			  { "forks", forks },	  { "main_leaves", main_leaves },
			  { "fatal", fatal },	  { "takes_over", takes_over },
			  { "subscribes", mixed } };
	REQUIRE(argc == 2);
	CUpti_SubscriberHandle subscriber;
	if (!strcmp(argv[1], "subscribes"))
		REQUIRE(CUPTI(cuptiSubscribe)(&subscriber, ignore, NULL) == CUPTI_SUCCESS);
	start();
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	}
	return 0;
}
