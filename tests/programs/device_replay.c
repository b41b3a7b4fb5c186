/*
 * Stands in for an accelerator's back end: reports made-up activity through the library's API.
 *
 * device_replay SCENARIO prints the time that its activities are relative to.
 */
#include "work.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "include/lo2s.h"
#include "protocol/accelerator_api.h"

#define ACCELERATOR ACCELERATOR_OPENMP

static const struct accelerator_api *tracer;
static uint64_t base;

static void kernel(const char *name, uint32_t stream, uint64_t start, uint64_t end, uint64_t id)
{
	struct activity done = { base + start, base + end, id, .stream = stream };
	tracer->activity(ACCELERATOR, &done, name);
}

OWN_FRAME static void burn(long milliseconds)
{
	BURN_MS(milliseconds);
}

OWN_FRAME static void launch(uint64_t correlation, long busy_ms)
{
	struct runtime_call call = { correlation, .starts_work = true };
	tracer->call_begin(ACCELERATOR, &call, "submit"); // mark: submit
	burn(busy_ms);
	tracer->call_end(ACCELERATOR);
}

static void mixed(void)
{
	launch(1, 100); // mark: first launch
	launch(2, 0);	// mark: second launch
	kernel("late", 7, 5000, 6000, 2);
	kernel("early", 7, 1000, 5000, 1);
	kernel("beside", 7, 2000, 3000, 0);
	kernel("other", 8, 2000, 2000, 0);
	struct activity copy = { base + 10, base + 20, .bytes = 4096, .device = 3,
				 .kind = ACTIVITY_COPY_TO_HOST };
	tracer->activity(ACCELERATOR, &copy, NULL);
	tracer->message(ACCELERATOR, MESSAGE_DEVICE_NAME, 3, "Replayer at slot 3");
}

/** Every kernel arrives up to 5,000 places from its own, and the first arrives last. */
static void shuffled(void)
{
	enum {
		BATCH = 5000,
		COUNT = 8 * BATCH
	};
	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t place = 1 + i / BATCH * BATCH + i * 1237 % BATCH;
		kernel("k", 0, 10 * place, 10 * place + 7, 0);
	}
	kernel("k", 0, 0, 7, 0);
}

static void lossy(void)
{
	kernel("whole", 0, 1, 2, 0);
	tracer->message(ACCELERATOR, MESSAGE_DROPPED, 5, NULL);
	tracer->activity(ACCELERATOR, &(struct activity){ 0 }, "untimed");
	kernel("backwards", 0, 2, 1, 0);
	kernel("from the future", 0, 1, 3600 * NS_PER_S, 0);
	for (int i = 0; i < 66; i++)
		kernel("piled", 1, 1, 2, 0);
}

static void killed(void)
{
	tracer->message(ACCELERATOR, MESSAGE_BUFFERING, 0, NULL);
	for (uint64_t id = 1; id <= 4; id++)
		launch(id, 0);
	kernel("delivered", 0, 1, 2, 1);
	kernel("delivered", 0, 3, 4, 1);
	raise(SIGKILL);
}

static void paused(void)
{
	launch(1, 0);
	uint64_t before = tracer->now() - base;
	usleep(1000);
	lo2s_pause();
	launch(2, 0);
	usleep(1000);
	uint64_t during = tracer->now() - base;
	usleep(1000);
	lo2s_resume();
	usleep(1000);
	uint64_t after = tracer->now() - base;
	kernel("launched before", 0, during, during, 1);
	kernel("launched during", 0, after, after, 2);
	kernel("before", 0, before, before, 0);
	kernel("during", 0, during, during, 0);
	kernel("after", 0, after, after, 0);
}

static void many_streams(void)
{
	for (uint32_t stream = 0; stream < 1030; stream++)
		kernel("k", stream, stream, stream + 1, 0);
}

static void forked(void)
{
	tracer->message(ACCELERATOR, MESSAGE_DEVICE_NAME, 0, "Replayer");
	kernel("of the parent", 0, 1, 2, 0);
	if (!fork()) {
		kernel("of the child", 0, 3, 4, 0);
		_exit(0);
	}
	wait(NULL);
}

/** Enough launches, kernels and copies for most to be folded. */
static void busy(void)
{
	for (uint64_t id = 1; id <= 300000; id++) {
		struct runtime_call call = { id, .starts_work = true };
		tracer->call_begin(ACCELERATOR, &call, "submit");
		tracer->call_end(ACCELERATOR);
		uint64_t now = tracer->now();
		struct activity done = { now - 30, now - 10, id, .stream = 1 };
		if (id % 3 == 0) {
			done.kind = ACTIVITY_COPY_TO_HOST;
			done.bytes = id % 1000;
		}
		tracer->activity(ACCELERATOR, &done, id % 3 ? "tiny" : NULL);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenarios[] = { { "mixed", mixed },	{ "shuffled", shuffled },
			  { "lossy", lossy },	{ "killed", killed },
			  { "paused", paused }, { "many_streams", many_streams },
			  { "forked", forked }, { "busy", busy } };
	accelerator_api_getter *find =
		(accelerator_api_getter *)dlsym(RTLD_DEFAULT, ACCELERATOR_API_SYMBOL);
	tracer = find && argc == 2 ? find(ACCELERATOR_API_VERSION, ACCELERATOR) : NULL;
	if (!tracer)
		return 3;
	base = tracer->now();
	printf("%" PRIu64 "\n", base);
	fflush(stdout);
	usleep(1000);
	for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].play();
	}
	return 0;
}
