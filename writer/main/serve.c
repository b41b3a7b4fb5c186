#include "writer/main/serve.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/** How often to look at processes whose end no descriptor tells. */
#define LOOK_MS 20

enum input {
	INPUT_PERF,
	INPUT_CPUS,
	INPUT_SYSCALL_IO,
	INPUT_DOOR,
	INPUT_PUMP,
	INPUT_SIGNALS,
	INPUT_FIRST_PROCESS, /**< The launcher's socket, or else a pidfd. */
	INPUT_COUNT,
};

struct server {
	struct session *session;
	struct pollfd inputs[INPUT_COUNT];
	bool from_launcher, first_ended, interrupted;
	uint64_t looked_at;
	struct ending ending;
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

static void watch_by_pidfd(struct server *server)
{
	server->from_launcher = false;
	server->inputs[INPUT_FIRST_PROCESS].fd = server->session->first_pidfd;
}

static void end_first(struct server *server, int wait_status)
{
	server->first_ended = true;
	server->ending.wait_status = wait_status;
	server->inputs[INPUT_FIRST_PROCESS].fd = -1;
}

static void hear_launcher(struct server *server)
{
	struct program_end end;
	if (read(WRITER_CONTROL_FD, &end, sizeof(end)) != sizeof(end)) {
		watch_by_pidfd(server);
		return;
	}
	server->ending.started = end.started;
	server->ending.last_times.program = end.cpu_time;
	end_first(server, end.wait_status);
}

static void check_first_process(struct server *server)
{
	struct session *session = server->session;
	const struct pollfd *input = &server->inputs[INPUT_FIRST_PROCESS];
	struct shm *shm = session->shared.shm;
	uint32_t exit_code = session->mode == MODE_PRELOADED ? shm->exit_code : 0;
	if (exit_code) {
		server->ending.last_times.program = cpu_time_of_process(session->first_pid);
		end_first(server, W_EXITCODE((int)(exit_code - 1) & 0xff, 0));
		/* Its children may be waiting for it to end. */
		if (session->options->wait_children)
			shm_release_first_process(shm);
	} else if (server->from_launcher) {
		if (input->revents)
			hear_launcher(server);
	} else if (input->fd >= 0 ? input->revents : !process_runs(session->first_pid)) {
		end_first(server, wait_status_of(session->first_pid, input->fd));
	}
}

static bool descendants_have_ended(struct server *server)
{
	struct session *session = server->session;
	uint64_t now = trace_time(&session->clock);
	if (now - server->looked_at < LOOK_MS * NS_PER_MS / 2)
		return false;
	server->looked_at = now;
	/* Without perf, a child is unknown until it has introduced itself. */
	bool child_on_its_way =
		!session->plan.available && now - session->shared.shm->announced_at < NS_PER_S / 4;
	return !child_on_its_way && !watcher_count_running(session->watcher, 0);
}

static bool run_is_over(struct server *server)
{
	const struct session *session = server->session;
	bool cut_short = server->interrupted || session->pump.window_over;
	if (session->mode == MODE_ATTACHED && cut_short)
		return true;
	return server->first_ended && (!session->options->wait_children || cut_short ||
				       !server->ending.started || descendants_have_ended(server));
}

static int ending_signals(enum session_mode mode)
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
static void take_signal(struct server *server)
{
	struct signalfd_siginfo signal;
	while (read(server->inputs[INPUT_SIGNALS].fd, &signal, sizeof(signal)) > 0)
		server->interrupted |=
			server->first_ended || server->session->mode == MODE_ATTACHED;
}

static void end_cpu_times(struct server *server)
{
	const struct options *options = server->session->options;
	struct cpu_times *times = &server->ending.last_times;
	uint64_t of_program = times->program;
	*times = cpu_times_read();
	/* The kernel's account is of the whole run, not of a window in it. */
	if (options->delay_ns || options->duration_ns)
		*times = (struct cpu_times){ 0 };
	else
		times->program = of_program;
}

struct ending serve(struct session *session)
{
	ask_for_low_latency();
	AUTO_CLOSE int signals = ending_signals(session->mode);
	struct server server = {
		session,
		{ [INPUT_PERF] = { watcher_fd(session->watcher), POLLIN, 0 },
		  [INPUT_CPUS] = { system_fd(session->system), POLLIN, 0 },
		  [INPUT_DOOR] = { session->door.epoll_fd, POLLIN, 0 },
		  [INPUT_PUMP] = { session->pump.event_fd, POLLIN, 0 },
		  [INPUT_SIGNALS] = { signals, POLLIN, 0 },
		  [INPUT_FIRST_PROCESS] = { WRITER_CONTROL_FD, POLLIN, 0 } },
		.from_launcher = true,
		.ending = { true, STATUS_UNKNOWN, .first_times = cpu_times_read() },
	};
	if (session->mode == MODE_PRELOADED)
		server.ending.first_times.program = cpu_time_of_process(session->first_pid);
	if (session->mode != MODE_LAUNCHED)
		watch_by_pidfd(&server);
	for (int timeout = -1; !run_is_over(&server);) {
		if (session->first_pid && server.inputs[INPUT_FIRST_PROCESS].fd < 0 && timeout < 0)
			timeout = LOOK_MS;
		server.inputs[INPUT_SYSCALL_IO] =
			(struct pollfd){ syscall_io_fd(session->syscall_io), POLLIN, 0 };
		poll(server.inputs, INPUT_COUNT, timeout);
		if (server.inputs[INPUT_DOOR].revents)
			door_serve(&session->door);
		system_serve(session->system, server.inputs[INPUT_CPUS].revents);
		timeout = watcher_serve(session->watcher);
		if (server.inputs[INPUT_SYSCALL_IO].revents)
			syscall_io_serve(session->syscall_io);
		if (server.inputs[INPUT_PUMP].revents)
			eventfd_read(session->pump.event_fd, &(eventfd_t){ 0 });
		if (session->first_pid && !server.first_ended)
			check_first_process(&server);
		if (server.inputs[INPUT_SIGNALS].revents)
			take_signal(&server);
	}
	end_cpu_times(&server);
	if (server.first_ended)
		server.ending.survivors =
			watcher_count_running(session->watcher, session->first_pid);
	return server.ending;
}
