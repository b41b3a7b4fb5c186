#include "collectors/bpf_io/bpf_io.h"

#include <errno.h>
#include <linux/magic.h>

#include "base/clock_map.h"
#include "base/epoll.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/bpf_io/needs_bpf.h"
#include "collectors/bpf_io/probe.h"

/** Past this, messages stay in the kernel's ring, which drops and counts what does not fit. */
#define MAX_QUEUED_BYTES (128 * MIB)
#define REFUSED                                                                                    \
	"the kernel has refused the BPF program (-v says why); record as root outside of user "    \
	"namespaces, on Linux 5.17 or later"

/* Turns the BPF program's messages into the records that the wrappers would have written. */

/** The kernel's own codes for a call that a signal has interrupted. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516
#define TEXT_SIZE (3 * MESSAGE_PATH_SIZE)

static char *join_parts(const struct message *message, char *end)
{
	const char *first = message->text;
	for (const char *limit = first + message->parts_size; limit > first;) {
		const char *part = limit - 1;
		while (part > first && part[-1])
			part--;
		*end++ = '/';
		end = stpcpy(end, part);
		limit = part;
	}
	*end = '\0';
	return end;
}

/** As /proc/PID/fd would. @return The length. */
static size_t name_file(const struct message *message, char ret[static TEXT_SIZE])
{
	int64_t magic = message->second_offset;
	if (magic == PIPEFS_MAGIC || magic == SOCKFS_MAGIC)
		return (size_t)snprintf(ret, TEXT_SIZE, "%s:[%llu]",
					magic == PIPEFS_MAGIC ? "pipe" : "socket",
					(unsigned long long)message->value);
	if (magic == ANON_INODE_FS_MAGIC && message->parts_size)
		return (size_t)snprintf(ret, TEXT_SIZE, "anon_inode:%s", message->text);
	return (size_t)(join_parts(message, ret) - ret);
}

/** @return The length of what takes the place of the path. */
static size_t fill_call(const struct message *message, struct io_record *record,
			char ret[static TEXT_SIZE])
{
	if (message->kind == MESSAGE_END && record->value <= -FIRST_RESTART_CODE &&
	    record->value >= -LAST_RESTART_CODE)
		record->value = -EINTR;
	if (message->call == CALL_close_range)
		record->offset = (uint32_t)record->offset;
	if (message->second_offset != NO_OFFSET) {
		memcpy(ret, &message->second_offset, sizeof(message->second_offset));
		return sizeof(message->second_offset);
	}
	char *end = join_parts(message, ret);
	if (message->parts_size && message->name_size)
		*end++ = '/';
	if (message->name_size)
		end = stpcpy(end, message->text + message->parts_size);
	return (size_t)(end - ret);
}

/** @param time The message's, on the run's clock. */
static void translate_message(const struct message *message, uint64_t time,
			      struct observations *queue)
{
	static const uint16_t kinds[] = { [MESSAGE_BEGIN] = RECORD_IO_BEGIN,
					  [MESSAGE_END] = RECORD_IO_END,
					  [MESSAGE_DESCRIPTOR] = RECORD_IO_DESCRIPTOR,
					  [MESSAGE_CREATED] = RECORD_IO_CREATED };
	struct observation seen = task_observation(OBSERVED_IO, time, message->pid, message->tid);
	if (message->kind == MESSAGE_PROCESS) {
		/* It may end before perf has told its name. */
		seen.kind = OBSERVED_FOUND;
		seen.parent.pid = seen.parent.tid = message->fd;
		observations_add_text(queue, &seen, message->text, message->name_size);
		seen.kind = OBSERVED_IO_RECORDED;
		observations_add(queue, &seen, 0);
		return;
	}
	/* System calls do not nest, so one frame serves all. */
	struct io_record record = {
		.header = { .kind = kinds[message->kind], .detail = message->call, .time = time },
		.fd = message->fd,
		.flags = message->flags,
		.caller = message->caller,
		.frame = UINT64_MAX,
		.value = message->value,
		.offset = message->offset,
	};
	char text[TEXT_SIZE];
	size_t length = message->kind == MESSAGE_BEGIN || message->kind == MESSAGE_END
				? fill_call(message, &record, text)
				: name_file(message, text);
	record.header.size = (uint16_t)(sizeof(record) + length);
	char *data = (char *)observations_add(queue, &seen, record.header.size + 1U)->data;
	memcpy(data, &record, sizeof(record));
	memcpy(data + sizeof(record), text, length);
	data[sizeof(record) + length] = '\0';
}

struct bpf_io {
	pthread_mutex_t lock; /**< Guards all below. */
	const struct trace_clock *clock;

	struct shm *shm;
	bool is_stopped;
	const char *reason;
	struct probe *probe;
	int epoll_fd;
	struct clock_map probe_clock; /**< NTP makes it run at another rate than the run's. */
	int64_t probe_offset;	      /**< What our time namespace adds to it. */
	struct observations queue;
	uint64_t reported_drops;
};

static uint64_t read_probe_clock(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static int take_message(void *context, void *data, size_t size)
{
	(void)size;
	const struct message *message = data;
	struct bpf_io *bpf_io = context;
	uint64_t time = message->time + (uint64_t)bpf_io->probe_offset;
	translate_message(message, clock_map_convert(&bpf_io->probe_clock, time), &bpf_io->queue);
	/* A busy program would keep this thread here for ever. */
	return time <= bpf_io->probe_clock.newest.other ? 0 : -EAGAIN;
}

static void read_messages(struct bpf_io *bpf_io)
{
	if (!bpf_io->probe)
		return;
	clock_map_update(&bpf_io->probe_clock);
	probe_read(bpf_io->probe);
}

static bool may_load(const struct bpf_io *bpf_io)
{
	return !bpf_io->is_stopped && !bpf_io->reason && !bpf_io->probe;
}

static void load(struct bpf_io *bpf_io)
{
	uint64_t start = trace_time(bpf_io->clock);
	bpf_io->probe = probe_load(take_message, bpf_io, bpf_io->epoll_fd);
	if (!bpf_io->probe) {
		bpf_io->reason = REFUSED;
		return;
	}
	bpf_io->probe_offset = process_clock_offset(getpid(), CLOCK_MONOTONIC);
	clock_map_init(&bpf_io->probe_clock, bpf_io->clock, read_probe_clock);
	log_verbose("loaded the BPF program for I/O in %.1f ms",
		    (double)(trace_time(bpf_io->clock) - start) / NS_PER_MS);
}

static void note_recorded(struct bpf_io *bpf_io, int pid)
{
	struct observation seen =
		task_observation(OBSERVED_IO_RECORDED, trace_time(bpf_io->clock), pid, pid);
	observations_add(&bpf_io->queue, &seen, 0);
}

static void await_exec(struct bpf_io *bpf_io, int pid, const char *command)
{
	if (may_load(bpf_io) && !command_loads_library(command))
		load(bpf_io);
	if (bpf_io->probe)
		probe_add_process(bpf_io->probe, pid, false);
}

/** With its descendants. */
static void attach_process(struct bpf_io *bpf_io, int pid)
{
	if (may_load(bpf_io))
		load(bpf_io);
	AUTO_ARRAY id_list processes = { 0 };
	array_append(&processes, pid);
	/* Each is added before its children are listed, so that no fork falls in between. */
	while (bpf_io->probe && processes.count) {
		int next = processes.items[--processes.count];
		if (next == getpid())
			continue;
		if (process_runs(next))
			probe_add_process(bpf_io->probe, next, true);
		note_recorded(bpf_io, next);
		AUTO_ARRAY id_list threads = process_list_threads(next);
		array_for_each (thread, &threads)
			task_list_children(next, *thread, &processes);
	}
}

static bool open_bpf_io(void *state, const struct collector_context *context)
{
	struct bpf_io *bpf_io = state;
	*bpf_io = (struct bpf_io){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .clock = context->clock,
				   .shm = context->shm,
				   .reason = probe_check(),
				   .epoll_fd = context->epoll_fd };
	if (context->mode == MODE_LAUNCHED)
		await_exec(bpf_io, context->first_pid, run_options.arguments[0]);
	else if (context->mode == MODE_ATTACHED && context->first_pid)
		attach_process(bpf_io, context->first_pid);
	return true;
}

static void on_register(void *state, struct registration *thread)
{
	struct bpf_io *bpf_io = state;
	int pid = thread->pid;
	if (thread->kind != REGISTER_PROCESS)
		return;
	LOCK_FOR_SCOPE(bpf_io);
	if (may_load(bpf_io) && process_may_start_programs(pid))
		load(bpf_io);
	if (bpf_io->probe)
		probe_add_process(bpf_io->probe, pid, false);
	if (!bpf_io->is_stopped)
		note_recorded(bpf_io, pid);
}

static int handle_input(void *state, bool is_readable)
{
	struct bpf_io *bpf_io = state;
	if (!is_readable)
		return -1;
	LOCK_FOR_SCOPE(bpf_io);
	epoll_clear(bpf_io->epoll_fd);
	if (bpf_io->queue.bytes < MAX_QUEUED_BYTES)
		read_messages(bpf_io);
	if (bpf_io->queue.bytes > BATCH_BYTES)
		shm_wake_drain(bpf_io->shm);
	return -1;
}

static void report_drops(struct bpf_io *bpf_io)
{
	uint64_t dropped = bpf_io->probe ? probe_dropped(bpf_io->probe) : 0;
	if (dropped <= bpf_io->reported_drops)
		return;
	queue_loss(&bpf_io->queue, trace_time(bpf_io->clock), dropped - bpf_io->reported_drops,
		   "I/O events of processes without the library came faster than the writer could "
		   "take them; leave it a core, or link dynamically and keep LD_PRELOAD");
	bpf_io->reported_drops = dropped;
}

static void unload(struct bpf_io *bpf_io)
{
	if (bpf_io->probe)
		probe_unload(bpf_io->probe);
	bpf_io->probe = NULL;
}

static void collect(void *state, struct observations *to)
{
	struct bpf_io *bpf_io = state;
	LOCK_FOR_SCOPE(bpf_io);
	read_messages(bpf_io);
	report_drops(bpf_io);
	observations_move(&bpf_io->queue, to);
	/* Only now, as unloading takes time that would be part of the trace. */
	if (bpf_io->is_stopped)
		unload(bpf_io);
}

static void stop(void *state)
{
	struct bpf_io *bpf_io = state;
	LOCK_FOR_SCOPE(bpf_io);
	bpf_io->is_stopped = true;
}

static void close_bpf_io(void *state)
{
	struct bpf_io *bpf_io = state;
	unload(bpf_io);
	observations_free(&bpf_io->queue);
}

const char *bpf_io_remedy(struct bpf_io *bpf_io)
{
	LOCK_FOR_SCOPE(bpf_io);
	if (bpf_io->reason)
		return bpf_io->reason;
	return "run 64-bit programs, and unset LD_PRELOAD for those in which the library cannot "
	       "join the run, as in a new network namespace";
}

static void check(check_printer *print)
{
	const char *remedy = probe_check();
	struct probe *probe = remedy ? NULL : probe_load(take_message, NULL, -1);
	if (probe)
		probe_unload(probe);
	else if (!remedy)
		remedy = REFUSED;
	print("I/O of static programs, -p", remedy);
}

static bool is_wanted(void)
{
	return run_options.posix_io;
}

const struct collector bpf_io_collector = {
	.name = "I/O without the library",
	.state_size = sizeof(struct bpf_io),
	.is_wanted = is_wanted,
	.check = check,
	.open = open_bpf_io,
	.has_inputs = true,
	.handle_input = handle_input,
	.on_register = on_register,
	.collect = collect,
	.stop = stop,
	.close = close_bpf_io,
};
