#include "writer/main/event_loop.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "collectors/perf/perf.h"

/** How often to look at processes whose end no descriptor tells. */
#define POLL_PROCESSES_MS 20

enum input {
	INPUT_LISTENER,
	INPUT_DRAIN_THREAD,
	INPUT_SIGNALS,
	INPUT_FIRST_PROCESS, /**< The launcher's socket, or else a pidfd. */
	INPUT_COLLECTORS,    /**< The first of theirs. */
};

struct event_loop {
	struct session *session;
	struct perf_state *perf; /**< It knows the run's processes. */
	pollfd_list inputs;
	bool from_launcher, first_ended, interrupted;
	uint64_t polled_at;
	struct run_end end;
};

/** Short slices let the scheduler run this thread at once when it wakes (Linux 6.12). */
static void ask_for_low_latency(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = { 0 };
	if (sys(sched_getattr, 0, &attributes, sizeof(attributes)) < 0)
		return;
	attributes.runtime = 100 * NS_PER_US;
	sys(sched_setattr, 0, &attributes);
}

/** A process that is not our child tells its status as a zombie or, from Linux 6.15, later. */
static int wait_status_of(int pid, int pidfd)
{
	struct task_status status;
	bool zombie = task_status_read(pid, WHOLE_PROCESS, &status) &&
		      (status.state == 'Z' || status.state == 'X');
	if (zombie && status.wait_status)
		return status.wait_status;
	enum {
		INFO_EXIT = 1 << 3
	};
	struct pidfd_information {
		uint64_t mask, cgroup;
		uint32_t ids[11];
		int32_t wait_status;
	} information = { .mask = INFO_EXIT };
	if (ioctl(pidfd, _IOWR(0xff, 11, struct pidfd_information), &information) == 0 &&
	    information.mask & INFO_EXIT)
		return information.wait_status;
	return zombie ? 0 : STATUS_UNKNOWN;
}

static void watch_by_pidfd(struct event_loop *loop)
{
	loop->from_launcher = false;
	loop->inputs.items[INPUT_FIRST_PROCESS].fd = loop->session->first_pidfd;
}

static void end_first(struct event_loop *loop, int wait_status)
{
	loop->first_ended = true;
	loop->end.wait_status = wait_status;
	loop->inputs.items[INPUT_FIRST_PROCESS].fd = -1;
}

static void read_launcher(struct event_loop *loop)
{
	struct program_end end;
	if (read(WRITER_CONTROL_FD, &end, sizeof(end)) != sizeof(end)) {
		watch_by_pidfd(loop);
		return;
	}
	loop->end.started = end.started;
	loop->end.last_times.program = end.cpu_time;
	end_first(loop, end.wait_status);
}

static void check_first_process(struct event_loop *loop)
{
	struct session *session = loop->session;
	const struct pollfd *input = &loop->inputs.items[INPUT_FIRST_PROCESS];
	struct shm *shm = session->shared.shm;
	uint32_t exit_code = session->context.mode == MODE_PRELOADED ? shm->exit_code : 0;
	if (exit_code) {
		loop->end.last_times.program = cpu_time_of_process(session->context.first_pid);
		end_first(loop, W_EXITCODE((int)(exit_code - 1) & 0xff, 0));
		/* Its children may be waiting for it to end. */
		if (run_options.wait_children)
			shm_release_first_process(shm);
	} else if (loop->from_launcher) {
		if (input->revents)
			read_launcher(loop);
	} else if (input->revents || (input->fd < 0 && !process_runs(session->context.first_pid))) {
		end_first(loop, wait_status_of(session->context.first_pid, input->fd));
	}
}

static bool descendants_have_ended(struct event_loop *loop)
{
	struct session *session = loop->session;
	uint64_t now = trace_time(&session->clock);
	if (now - loop->polled_at < POLL_PROCESSES_MS * NS_PER_MS / 2)
		return false;
	loop->polled_at = now;
	/* Without perf, a child is unknown until it has registered. */
	bool child_on_its_way = !session->plan.thread_events &&
				now - session->shared.shm->announced_at < NS_PER_S / 4;
	return !child_on_its_way && !perf_count_running(loop->perf, 0);
}

static bool run_is_over(struct event_loop *loop)
{
	const struct session *session = loop->session;
	bool cut_short = loop->interrupted || session->drain_thread.window_over;
	if (session->context.mode == MODE_ATTACHED && cut_short)
		return true;
	if (!loop->first_ended)
		return false;
	if (!run_options.wait_children || cut_short || !loop->end.started)
		return true;
	return descendants_have_ended(loop);
}

static int open_signalfd(enum run_mode mode)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (mode == MODE_ATTACHED)
		sigaddset(&signals, SIGHUP);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/** While the first process runs, a signal is for it to deal with, and the trace is to show how. */
static void take_signal(struct event_loop *loop)
{
	struct signalfd_siginfo signal;
	while (read(loop->inputs.items[INPUT_SIGNALS].fd, &signal, sizeof(signal)) > 0)
		if (loop->first_ended || loop->session->context.mode == MODE_ATTACHED)
			loop->interrupted = true;
}

static void end_cpu_times(struct event_loop *loop)
{
	struct cpu_times *times = &loop->end.last_times;
	uint64_t of_program = times->program;
	*times = (struct cpu_times){ 0 };
	/* The kernel's account is of the whole run, not of a window in it. */
	if (run_options.delay_ns || run_options.duration_ns)
		return;
	*times = cpu_times_read();
	times->program = of_program;
}

/** @return The timeout for the next turn. */
static int take_turn(struct event_loop *loop, int timeout)
{
	struct session *session = loop->session;
	loop->inputs.count = INPUT_COLLECTORS;
	collection_add_descriptors(session->collection, &loop->inputs);
	struct pollfd *inputs = loop->inputs.items;
	if (session->context.first_pid && inputs[INPUT_FIRST_PROCESS].fd < 0 && timeout < 0)
		timeout = POLL_PROCESSES_MS;
	poll(inputs, loop->inputs.count, timeout);
	if (inputs[INPUT_LISTENER].revents)
		listener_handle_input(&session->listener);
	timeout = collection_handle_input(session->collection, &inputs[INPUT_COLLECTORS]);
	if (inputs[INPUT_DRAIN_THREAD].revents)
		eventfd_read(session->drain_thread.event_fd, &(eventfd_t){ 0 });
	if (session->context.first_pid && !loop->first_ended)
		check_first_process(loop);
	if (inputs[INPUT_SIGNALS].revents)
		take_signal(loop);
	return timeout;
}

struct run_end event_loop_run(struct session *session)
{
	const struct collector_context *context = &session->context;
	ask_for_low_latency();
	AUTO_CLOSE int signals = open_signalfd(context->mode);
	struct event_loop loop = {
		.session = session,
		.perf = collection_state(session->collection, &perf_collector),
		.from_launcher = true,
		.end = { .started = true,
			 .wait_status = STATUS_UNKNOWN,
			 .first_times = cpu_times_read() },
	};
	const int fds[] = { [INPUT_LISTENER] = session->listener.epoll_fd,
			    [INPUT_DRAIN_THREAD] = session->drain_thread.event_fd,
			    [INPUT_SIGNALS] = signals,
			    [INPUT_FIRST_PROCESS] = WRITER_CONTROL_FD };
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		array_append(&loop.inputs, (struct pollfd){ .fd = fds[i], .events = POLLIN });
	if (context->mode == MODE_PRELOADED)
		loop.end.first_times.program = cpu_time_of_process(context->first_pid);
	if (context->mode != MODE_LAUNCHED)
		watch_by_pidfd(&loop);
	for (int timeout = -1; !run_is_over(&loop);)
		timeout = take_turn(&loop, timeout);
	end_cpu_times(&loop);
	if (loop.first_ended)
		loop.end.survivors = perf_count_running(loop.perf, context->first_pid);
	array_free(&loop.inputs);
	return loop.end;
}
