#include "preload/runtime/task.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "preload/runtime/register.h"
#include "preload/runtime/writer.h"

/** @return 0 where /proc does not tell. */
static uint64_t time_namespace(void)
{
	struct stat status = { 0 };
	sys(newfstatat, AT_FDCWD, "/proc/self/ns/time", &status);
	return status.st_ino;
}

/** Asks for the clock's offset in the time namespace @p current. */
static bool enter_time_namespace(uint64_t current)
{
	struct register_reply reply;
	if (register_with_writer(REGISTER_PROCESS, NULL, &reply, NULL) != 0)
		return false;
	library.clock_offset = reply.clock_offset;
	library.time_namespace = current;
	return true;
}

/* The kernel lets only a process with one thread enter a time namespace. */
void task_after_setns(void)
{
	uint64_t current = time_namespace();
	if (current && current == library.time_namespace)
		return;
	if (!enter_time_namespace(current))
		return;
	/* Each ring gets a new owner record, which has the offset. */
	self.epoch = EPOCH_INVALID;
	for (size_t i = 0; i < MAX_NESTING; i++)
		self.levels[i].tid = 0;
}

/** Call it with signals blocked. */
static void notice_fork(void)
{
	struct process_state *process = library.process;
	if (!process->generation) {
		process->native_pid = (int32_t)sys(getpid);
		/* A parent in another PID namespace has no number here. */
		if (library.generations && sys(getppid) == 0)
			library.in_other_pid_namespace = true;
		/* A fork after unshare shifts the child's clocks. */
		uint64_t current = library.time_namespace ? time_namespace() : 0;
		if (current && current != library.time_namespace)
			enter_time_namespace(current);
		process->generation = ++library.generations;
		process->epoch = EPOCH_INVALID + process->generation;
	}
	if (self.generation != process->generation) {
		bool inherited = self.event_mode == EVENT_MODE_INHERITED;
		self = (struct thread_state){
			.epoch = EPOCH_INVALID,
			.generation = process->generation,
			.event_mode = inherited ? EVENT_MODE_INHERITED : EVENT_MODE_UNKNOWN,
			/* Another library's fork handler may get here before ours. */
			.child_registers = self.child_registers,
		};
	}
}

static void accept_reply(const struct register_reply *reply)
{
	notice_fork();
	self.own.native_tid = (int32_t)sys(gettid);
	self.own.pid = reply->pid;
	self.own.tid = reply->tid;
	self.event_mode = (uint8_t)reply->event_mode;
	library.in_other_pid_namespace = reply->pid != library.process->native_pid;
}

void task_name_ptracer(void)
{
	if (!library.settings.ptracer || library.passive)
		return;
	BLOCK_SIGNALS;
	notice_fork();
	if (!library.in_other_pid_namespace)
		sys(prctl, PR_SET_PTRACER, library.settings.ptracer);
}

void task_start(const struct register_reply *reply)
{
	accept_reply(reply);
	/* A process has only one, and keeps it across exec. */
	if (!library.shm->program_sets_ptracer)
		task_name_ptracer();
	library.clock_offset = reply->clock_offset;
	library.time_namespace = time_namespace();
	library.process->waits_at_exit = reply->waits_at_exit;
}

static void request_events(enum register_kind kind, const int *events)
{
	struct register_reply reply;
	if (register_with_writer(kind, events, &reply, NULL) == 0)
		accept_reply(&reply);
	else if (self.event_mode == EVENT_MODE_UNKNOWN)
		self.event_mode = EVENT_MODE_NONE;
}

/** Leaves the tid 0 if the writer does not tell it. */
static struct task_ids translate_ids(int32_t native_pid, int32_t native_tid)
{
	struct register_reply reply = { .pid = native_pid, .tid = native_tid };
	if (library.in_other_pid_namespace &&
	    register_with_writer(REGISTER_THREAD, NULL, &reply, NULL) != 0)
		return (struct task_ids){ .native_tid = native_tid };
	return (struct task_ids){ .native_tid = native_tid, .pid = reply.pid, .tid = reply.tid };
}

static const struct task_ids *ids_of_tls_sharer(int32_t native_tid)
{
	if (self.tls_sharing == TLS_SHARED_CONCURRENTLY)
		return NULL;
	if (self.vfork_child.native_tid != native_tid) {
		BLOCK_SIGNALS;
		self.vfork_child = translate_ids((int32_t)sys(getpid), native_tid);
	}
	return self.vfork_child.tid ? &self.vfork_child : NULL;
}

const struct task_ids *task_current_ids(void)
{
	struct process_state *process = library.process;
	if (library.passive)
		return NULL;
	if (!self.own.native_tid || self.generation != process->generation) {
		BLOCK_SIGNALS;
		notice_fork();
		self.own = translate_ids(process->native_pid, (int32_t)sys(gettid));
	}
	if (self.tls_sharing != TLS_PRIVATE) {
		int32_t native_tid = (int32_t)sys(gettid);
		if (native_tid != self.own.native_tid)
			return ids_of_tls_sharer(native_tid);
		if (self.tls_sharing == TLS_SHARED_WITH_VFORK)
			self.tls_sharing = TLS_PRIVATE;
	}
	return self.own.tid ? &self.own : NULL;
}

void task_register(void)
{
	BLOCK_SIGNALS;
	notice_fork();
	int events[THREAD_EVENT_COUNT];
	size_t opened = 0;
	for (; library.settings.has_perf && opened < THREAD_EVENT_COUNT; opened++) {
		events[opened] = (int)sys(perf_event_open, &library.shm->events[opened].attr, 0, -1,
					  -1, PERF_FLAG_FD_CLOEXEC);
		if (events[opened] < 0)
			break;
	}
	/* Where this fails, as with a full descriptor table, the writer opens them from outside. */
	request_events(REGISTER_THREAD, opened == THREAD_EVENT_COUNT ? events : NULL);
	while (opened)
		sys(close, events[--opened]);
}

/**
 * Between threads that have inherited their events, the kernel switches without stopping the
 * sampler and setting its timer anew. Ranks are many, and their extra threads mostly sleep.
 */
static bool threads_will_share_cpus(void)
{
	cpu_set_t allowed = { 0 };
	if (library.is_rank || sys(sched_getaffinity, 0, sizeof(allowed), &allowed) < 0)
		return false;
	uint32_t cpus = 0;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus++;
	}
	self.child_threads++;
	return self.child_threads == cpus;
}

bool task_before_child(enum child_kind kind)
{
	if (!task_owns_tls() || !writer_is_recording())
		return false;
	if (self.event_mode == EVENT_MODE_INHERITED)
		return library.settings.has_counters;
	/* Asked here, as the thread must not be creating a child while its events are replaced. */
	bool inherit = self.children == library.settings.inherit_after;
	self.children++;
	if (!inherit && kind == CHILD_THREAD)
		inherit = threads_will_share_cpus();
	if (inherit || self.event_mode == EVENT_MODE_UNKNOWN) {
		BLOCK_SIGNALS;
		request_events(inherit ? REGISTER_INHERITED : REGISTER_THREAD, NULL);
	}
	return self.event_mode != EVENT_MODE_INHERITED || library.settings.has_counters;
}

void task_announce_child(void)
{
	library.shm->announced_at = clock_now() - (uint64_t)library.clock_offset;
}

void task_share_tls(enum tls_sharing sharing)
{
	/* Otherwise the child could store its ids as the thread's own. */
	task_current_ids();
	if (sharing > self.tls_sharing)
		self.tls_sharing = (uint8_t)sharing;
	self.epoch = EPOCH_INVALID;
}
