#include "preload/identity.h"

#include <fcntl.h>
#include <sched.h>

#include "preload/writer_link.h"

THREAD_LOCAL struct thread_state self = { .gate = GATE_CLOSED };

/** @return 0 where /proc does not tell. */
static uint64_t time_namespace(void)
{
	struct stat status = { 0 };
	sys(newfstatat, AT_FDCWD, "/proc/self/ns/time", &status);
	return status.st_ino;
}

void identity_accept_clock(const struct register_reply *reply)
{
	library.clock_offset = reply->clock_offset;
	library.time_namespace = time_namespace();
}

/** A fork after unshare shifts the child's clocks. */
static void follow_time_namespace(void)
{
	uint64_t current = library.time_namespace ? time_namespace() : 0;
	struct register_reply reply;
	if (current && current != library.time_namespace &&
	    writer_greet(library.session, REGISTER_PROCESS, NULL, &reply, NULL) == 0)
		identity_accept_clock(&reply);
}

/* The kernel lets only a process with one thread enter a time namespace. */
void identity_after_setns(void)
{
	struct register_reply reply;
	if (time_namespace() == library.time_namespace && library.time_namespace)
		return;
	if (writer_greet(library.session, REGISTER_PROCESS, NULL, &reply, NULL) != 0)
		return;
	identity_accept_clock(&reply);
	/* Each ring gets a new owner record, which has the offset. */
	self.gate = GATE_CLOSED;
	for (size_t i = 0; i < LANE_COUNT; i++)
		self.lanes[i].tid = 0;
}

/** Call with signals blocked. */
static void notice_fork(void)
{
	struct process_state *process = library.process;
	if (!process->generation) {
		process->native_pid = (int32_t)sys(getpid);
		/* A parent in another PID namespace has no number here. */
		if (library.generations && sys(getppid) == 0)
			library.foreign_ids = true;
		follow_time_namespace();
		process->generation = ++library.generations;
		process->gate = GATE_CLOSED + process->generation;
	}
	if (self.generation != process->generation) {
		bool inherited = self.event_mode == EVENT_MODE_INHERITED;
		self = (struct thread_state){
			.gate = GATE_CLOSED,
			.generation = process->generation,
			.event_mode = inherited ? EVENT_MODE_INHERITED : EVENT_MODE_UNKNOWN,
			/* Another library's fork handler may get here before ours. */
			.child_introduces_itself = self.child_introduces_itself,
		};
	}
}

void identity_accept(const struct register_reply *reply)
{
	notice_fork();
	self.own = (struct task_ids){ (int32_t)sys(gettid), reply->pid, reply->tid };
	self.event_mode = (uint8_t)reply->event_mode;
	library.foreign_ids = reply->pid != library.process->native_pid;
}

static void greet(enum register_kind kind, const int *events)
{
	struct register_reply reply;
	if (writer_greet(library.session, kind, events, &reply, NULL) == 0)
		identity_accept(&reply);
	else if (self.event_mode == EVENT_MODE_UNKNOWN)
		self.event_mode = EVENT_MODE_NONE;
}

/** Leaves the tid 0 if it cannot be learnt. */
static struct task_ids learn_ids(int32_t native_pid, int32_t native_tid)
{
	struct register_reply reply = { .pid = native_pid, .tid = native_tid };
	if (library.foreign_ids &&
	    writer_greet(library.session, REGISTER_THREAD, NULL, &reply, NULL))
		return (struct task_ids){ native_tid, 0, 0 };
	return (struct task_ids){ native_tid, reply.pid, reply.tid };
}

static const struct task_ids *guest_ids(int32_t native_tid)
{
	if (self.guests == GUESTS_CONCURRENT)
		return NULL;
	if (self.guest.native_tid != native_tid) {
		uint64_t mask = signals_block();
		self.guest = learn_ids((int32_t)sys(getpid), native_tid);
		signals_restore(mask);
	}
	return self.guest.tid ? &self.guest : NULL;
}

const struct task_ids *identity_current(void)
{
	struct process_state *process = library.process;
	if (library.passive)
		return NULL;
	if (!self.own.native_tid || self.generation != process->generation) {
		uint64_t mask = signals_block();
		notice_fork();
		self.own = learn_ids(process->native_pid, (int32_t)sys(gettid));
		signals_restore(mask);
	}
	if (self.guests != GUESTS_NONE) {
		int32_t native_tid = (int32_t)sys(gettid);
		if (native_tid != self.own.native_tid)
			return guest_ids(native_tid);
		if (self.guests == GUESTS_VFORK)
			self.guests = GUESTS_NONE;
	}
	return self.own.tid ? &self.own : NULL;
}

void identity_introduce(void)
{
	uint64_t mask = signals_block();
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
	greet(REGISTER_THREAD, opened == THREAD_EVENT_COUNT ? events : NULL);
	while (opened)
		sys(close, events[--opened]);
	signals_restore(mask);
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
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		cpus += CPU_ISSET(cpu, &allowed) != 0;
	return ++self.child_threads == cpus;
}

bool identity_before_child(enum child_kind kind)
{
	if (!recording(DOMAIN_THREADS) || identity_current() != &self.own || !writer_records())
		return false;
	if (self.event_mode == EVENT_MODE_INHERITED)
		return library.settings.has_counters;
	/* Asked here, as the thread must not be creating a child while its events are replaced. */
	bool inherit = self.children++ == library.settings.inherit_after ||
		       (kind == CHILD_THREAD && threads_will_share_cpus());
	if (inherit || self.event_mode == EVENT_MODE_UNKNOWN) {
		uint64_t mask = signals_block();
		greet(inherit ? REGISTER_INHERITED : REGISTER_THREAD, NULL);
		signals_restore(mask);
	}
	return self.event_mode != EVENT_MODE_INHERITED || library.settings.has_counters;
}

void identity_announce_child(void)
{
	library.shm->announced_at = clock_now() - (uint64_t)library.clock_offset;
}

void identity_expect_guests(enum guests guests)
{
	if (!recording(DOMAIN_THREADS))
		return;
	identity_current();
	if (guests > self.guests)
		self.guests = (uint8_t)guests;
	self.gate = GATE_CLOSED;
}
