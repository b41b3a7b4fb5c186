#include "collectors/bpf_io/syscall_io.h"

#include <sys/epoll.h>

#include "base/clock_map.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/bpf_io/forecast.h"
#include "collectors/bpf_io/probe.h"
#include "collectors/bpf_io/translate.h"

/** Past this, messages stay in the kernel's ring, which drops and counts what does not fit. */
#define MAX_QUEUED_BYTES (128 * MIB)
#define REFUSED                                                                                    \
	"the kernel has refused the BPF program (-v says why); record as root outside of user "    \
	"namespaces, on Linux 5.17 or later"

struct syscall_io {
	pthread_mutex_t lock; /**< Guards all below. */
	const struct trace_clock *clock;
	struct shm *shm;
	bool wanted;
	const char *obstacle;
	struct probe *probe;
	int epoll_fd;
	struct clock_map probe_clock; /**< NTP makes it run at another rate than the run's. */
	int64_t probe_offset;	      /**< What our time namespace adds to it. */
	struct observations queue;
	uint64_t reported_drops;
};

struct syscall_io *syscall_io_create(bool wanted, const struct trace_clock *clock, struct shm *shm)
{
	struct syscall_io *source = xcalloc(1, sizeof(*source));
	*source = (struct syscall_io){
		PTHREAD_MUTEX_INITIALIZER, clock, shm, wanted, probe_obstacle(), .epoll_fd = -1,
	};
	return source;
}

void syscall_io_destroy(struct syscall_io *source)
{
	if (!source)
		return;
	syscall_io_stop(source);
	cleanup_close(&source->epoll_fd);
	observations_free(&source->queue);
	free(source);
}

static uint64_t read_probe_clock(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static bool take_message(void *context, const struct message *message)
{
	struct syscall_io *source = context;
	uint64_t time = message->time + (uint64_t)source->probe_offset;
	translate_message(message, clock_map_convert(&source->probe_clock, time), &source->queue);
	/* A busy program would keep this thread here for ever. */
	return time <= source->probe_clock.newest.other;
}

static void read_messages(struct syscall_io *source)
{
	if (!source->probe)
		return;
	clock_map_update(&source->probe_clock);
	probe_read(source->probe);
}

static bool may_load(const struct syscall_io *source)
{
	return source->wanted && !source->obstacle && !source->probe;
}

static void load(struct syscall_io *source)
{
	uint64_t start = trace_time(source->clock);
	source->probe = probe_load(take_message, source);
	if (!source->probe) {
		source->obstacle = REFUSED;
		return;
	}
	source->probe_offset = process_clock_offset(getpid(), CLOCK_MONOTONIC);
	clock_map_init(&source->probe_clock, source->clock, read_probe_clock);
	/* Edge-triggered, as the ring is readable from its first message on. */
	source->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(source->epoll_fd, EPOLL_CTL_ADD, probe_fd(source->probe),
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	log_verbose("loaded the BPF program for I/O in %.1f ms",
		    (double)(trace_time(source->clock) - start) / NS_PER_MS);
}

static void note_source(struct syscall_io *source, int pid)
{
	struct observation seen = {
		trace_time(source->clock), 0, OBSERVED_IO_SOURCE, pid, pid, .cpu = NO_CPU
	};
	observations_add(&source->queue, &seen, 0);
}

void syscall_io_await_exec(struct syscall_io *source, int pid, const char *command)
{
	LOCK_FOR_SCOPE(source);
	if (may_load(source) && !command_loads_library(command))
		load(source);
	if (source->probe)
		probe_add_process(source->probe, pid, false);
}

void syscall_io_attach(struct syscall_io *source, int pid)
{
	LOCK_FOR_SCOPE(source);
	if (may_load(source))
		load(source);
	id_list processes = { 0 };
	array_append(&processes, pid);
	/* Each is added before its children are listed, so that no fork falls in between. */
	while (source->probe && processes.count) {
		int next = processes.items[--processes.count];
		if (next == getpid())
			continue;
		if (process_runs(next))
			probe_add_process(source->probe, next, true);
		note_source(source, next);
		id_list threads = { 0 };
		process_list_threads(next, &threads);
		array_for_each (thread, &threads)
			task_list_children(next, *thread, &processes);
		array_free(&threads);
	}
	array_free(&processes);
}

void syscall_io_greet(struct syscall_io *source, int pid)
{
	LOCK_FOR_SCOPE(source);
	if (may_load(source) && process_may_start_programs(pid))
		load(source);
	if (source->probe)
		probe_add_process(source->probe, pid, false);
	if (source->wanted)
		note_source(source, pid);
}

int syscall_io_fd(struct syscall_io *source)
{
	LOCK_FOR_SCOPE(source);
	return source->epoll_fd;
}

void syscall_io_serve(struct syscall_io *source)
{
	LOCK_FOR_SCOPE(source);
	epoll_wait(source->epoll_fd, &(struct epoll_event){ 0 }, 1, 0);
	if (source->queue.bytes < MAX_QUEUED_BYTES)
		read_messages(source);
	if (source->queue.bytes > BATCH_BYTES)
		shm_wake_drain(source->shm);
}

static void report_drops(struct syscall_io *source)
{
	uint64_t dropped = source->probe ? probe_dropped(source->probe) : 0;
	if (dropped <= source->reported_drops)
		return;
	struct observation loss = { trace_time(source->clock), .kind = OBSERVED_LOSS,
				    .lost_count = dropped - source->reported_drops };
	observations_add_text(
		&source->queue, &loss,
		"I/O events of processes without the library came faster than the "
		"writer could take them; leave it a core, or link dynamically and keep "
		"LD_PRELOAD",
		KIB);
	source->reported_drops = dropped;
}

void syscall_io_collect(struct syscall_io *source, struct observations *to)
{
	LOCK_FOR_SCOPE(source);
	read_messages(source);
	report_drops(source);
	observations_move(&source->queue, to);
}

void syscall_io_stop(struct syscall_io *source)
{
	LOCK_FOR_SCOPE(source);
	if (source->probe)
		probe_unload(source->probe);
	source->probe = NULL;
	source->wanted = false;
}

const char *syscall_io_remedy(struct syscall_io *source)
{
	LOCK_FOR_SCOPE(source);
	return source->obstacle
		       ? source->obstacle
		       : "run 64-bit programs, and unset LD_PRELOAD for those in which the "
			 "library cannot join the run, as in a new network namespace";
}

const char *syscall_io_check(void)
{
	const char *obstacle = probe_obstacle();
	if (obstacle)
		return obstacle;
	struct probe *probe = probe_load(take_message, NULL);
	if (!probe)
		return REFUSED;
	probe_unload(probe);
	return NULL;
}
