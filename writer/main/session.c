#include "writer/main/session.h"

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/convert.h"
#include "writer/main/delivery.h"
#include "writer/main/machine.h"
#include "writer/main/serve.h"
#include "writer/main/socket_files.h"
#include "writer/main/variables.h"
#include "writer/symbols/debug_server.h"
#include "writer/symbols/disassembler.h"

static void describe_run(struct session *session)
{
	const struct options *options = session->options;
	const struct perf_plan *plan =
		session->system ? system_plan(session->system) : &session->plan;
	static char *const no_program[] = { "all CPUs", NULL };
	if (!options->delay_ns)
		define_clock_pair(session->spool, &session->clock);
	define_run(session->spool, session->first_pid ? options->arguments : no_program,
		   session->first_pid);
	const char *event = plan->sampling ? plan->event_name : "";
	spool_define(session->spool, SPOOL_SAMPLING,
		     FIELDS(plan->period, plan->period_is_time, lines_for(options->dwarf)), event,
		     strlen(event));
	if (options->python)
		define_property(session->spool, "PYTHON", "true");
	if (session->role.leaves_node)
		define_note(session->spool,
			    "node-level sources are in the trace of another rank of this node");
	array_for_each (sentence, &session->plan.notes)
		define_note(session->spool, *sentence);
	for (size_t i = 0; session->system && i < plan->notes.count; i++)
		define_note(session->spool, plan->notes.items[i]);
}

static bool open_spool(struct session *session)
{
	AUTO_FREE char *name = options_trace_name(session->options, session->first_pid);
	if (!name || !folder_create(&session->folder, name))
		return false;
	session->spool = spool_writer_create(session->folder.fd);
	if (session->spool) {
		describe_run(session);
		if (spool_begin(session->spool))
			return true;
	}
	log_error("cannot write into '%s': %m; choose another folder with -o or LO2S_OUTPUT_TRACE",
		  session->folder.name);
	return false;
}

static bool watch_first_process(struct session *session)
{
	int pid = session->first_pid, error = 0;
	if (session->mode == MODE_LAUNCHED) {
		watcher_await_exec(session->watcher, pid);
		syscall_io_await_exec(session->syscall_io, pid, session->options->arguments[0]);
	} else if (session->mode == MODE_ATTACHED && pid) {
		error = watcher_attach(session->watcher, pid);
		if (!error)
			syscall_io_attach(session->syscall_io, pid);
	}
	if (error == ESRCH)
		log_error("there is no process %d; find its id with pgrep or ps", pid);
	else if (error == EACCES || error == EPERM)
		log_error("may not watch process %d: it is another user's, or not dumpable; run "
			  "lo2s-run as its user or as root",
			  pid);
	else if (error)
		log_error("cannot watch process %d: %s; raise ulimit -l and -n", pid,
			  strerror(error));
	return !error;
}

static uint64_t shortest_interval(const struct options *options)
{
	uint64_t interval = NS_PER_S;
	if (options->perf_readout_interval_ns)
		interval = min_u64(interval, options->perf_readout_interval_ns);
	if (options->ringbuf_read_interval_ns)
		interval = min_u64(interval, options->ringbuf_read_interval_ns);
	return interval;
}

/** For others to say if we die. A name that does not fit is left out, not cut. */
static void write_crash_message(const struct session *session, char *ret, size_t size)
{
	AUTO_FREE char *word = shell_word(session->folder.absolute_name);
	const char *advice = "lo2s: error: lo2s-writer has died, so the rest of the run is not "
			     "recorded; save the trace so far with: lo2s-run --recover";
	if ((size_t)snprintf(ret, size, "%s %s\n", advice, word) >= size)
		snprintf(ret, size, "%s DIR\n", advice);
}

/** Better said now than after the run. A spool may be converted on another machine, though. */
static bool can_name_samples(const struct options *options)
{
	if (!options->convert)
		return true;
	AUTO_FREE char *problem = options->dwarf == DWARF_FULL ? debug_server_check() : NULL;
	const char *failure = options->disassemble == CHOICE_ON ? disassembler_load() : NULL;
	if (problem)
		log_error("cannot use --dwarf full: %s", problem);
	else if (failure)
		log_error("cannot disassemble: %s; install Capstone, or leave out --disassemble",
			  failure);
	return !problem && !failure;
}

static bool start_collectors(struct session *session)
{
	const struct options *options = session->options;
	struct collector_settings settings = options->collectors;
	settings.readout_interval_ns = options->readout_interval_ns;
	settings.mmap_pages = options->mmap_pages;
	settings.starts_at_exec = session->mode == MODE_LAUNCHED;
	struct collector_context context = { &settings,
					     &session->clock,
					     NULL,
					     session->first_pid,
					     session->pump.setup.window_start,
					     session->pump.window_end };
	session->pump.collection =
		collection_create(collector_table, &context, session->shared.shm);
	return session->pump.collection;
}

/** In system mode the CPUs take the samples and the counters, so that nothing is taken twice. */
static bool plan_events(struct session *session)
{
	struct options for_threads = *session->options;
	if (for_threads.collectors.all_cpus) {
		session->system = system_create(session->options);
		if (!session->system)
			return false;
		for_threads.sampling = CHOICE_OFF;
	}
	if (!perf_plan_init(&session->plan, &for_threads) ||
	    !counter_plan_init(&session->counters, session->options, &session->plan))
		return false;
	session->plan.counting &= !session->system;
	if (session->system)
		session->plan.stack_bytes = system_plan(session->system)->stack_bytes;
	return true;
}

static bool start_counting(struct session *session, uint64_t window_start)
{
	struct pump *pump = &session->pump;
	pump->setup.counters = &session->counters.layout;
	pump->system = session->system;
	if (!session->system)
		watcher_count(session->watcher, &session->counters, window_start, pump->window_end);
	struct system_setup setup = { &session->clock, session->shared.shm, &session->counters,
				      window_start, pump->window_end };
	bool has_started = system_start(session->system, &setup);
	pump->interval = min_u64(pump->interval, system_interval(session->system));
	return has_started;
}

static bool begin(struct session *session)
{
	const struct options *options = session->options;
	struct shm_mapping *shared = &session->shared;
	struct identity user;
	if (!can_name_samples(options) ||
	    !choose_variables(options, session->mode == MODE_ATTACHED, &session->ready) ||
	    !options_identity(options, &user) || !plan_events(session) ||
	    !shm_mapping_create(shared, options, &session->plan) || !open_spool(session))
		return false;
	if (session->mode == MODE_PRELOADED)
		write_crash_message(session, shared->shm->crash_message,
				    sizeof(shared->shm->crash_message));

	uint64_t start = trace_time(&session->clock) + options->delay_ns;
	uint64_t window_start = options->delay_ns ? start : 0;
	session->watcher =
		watcher_create(&session->plan, &session->clock, shared->shm, window_start);
	session->syscall_io = syscall_io_create(options->posix_io, &session->clock, shared->shm);
	session->door =
		(struct door){ session->watcher,   session->syscall_io,
			       shared->fd,	   options->clock,
			       session->first_pid, .first_waits = session->mode == MODE_PRELOADED };
	session->pump = (struct pump){
		{ session->spool, shared->shm, &shared->settings, &session->clock, window_start,
		  session->plan.available && options->scheduling != CHOICE_OFF,
		  .disassemble = options->disassemble == CHOICE_ON ||
				 (HAVE_CAPSTONE && options->disassemble == CHOICE_DEFAULT),
		  .program_user = user.uid },
		session->watcher,
		session->syscall_io,
		shortest_interval(options),
		.window_end = options->duration_ns ? start + options->duration_ns : UINT64_MAX,
		.folder_name = session->folder.name,
		.kernel_interval = options->kernel_choice.mask ? options->readout_interval_ns : 0,
	};
	return start_counting(session, window_start) && door_open(&session->door) &&
	       watch_first_process(session) && start_collectors(session) &&
	       pump_start(&session->pump);
}

static void announce_ready(struct session *session)
{
	struct writer_ready *ready = &session->ready;
	memcpy(ready->session, session->door.name, sizeof(ready->session));
	AUTO_FREE char *word = shell_word(session->folder.name);
	snprintf(ready->folder, sizeof(ready->folder), "%s",
		 strlen(word) < sizeof(ready->folder) ? word : "DIR");
	send(WRITER_CONTROL_FD, ready, sizeof(*ready), MSG_NOSIGNAL);
}

static bool record_and_deliver(struct session *session)
{
	if (!session->first_pid)
		log_info("recording all CPUs until %syou press Ctrl-C",
			 session->options->duration_ns ? "--duration is over or " : "");
	else if (session->mode == MODE_ATTACHED)
		log_info("recording process %d until it ends or you press Ctrl-C",
			 session->first_pid);
	else
		announce_ready(session);
	struct ending ending = serve(session);
	door_close(&session->door);
	pump_stop(&session->pump);
	watcher_destroy(session->watcher);
	session->watcher = NULL;
	if (ending.started)
		return session_deliver(session, &ending);
	folder_discard(&session->folder);
	return true;
}

int session_run(const struct options *given, enum session_mode mode, int first_pid)
{
	struct options own = *given;
	const struct options *options = &own;
	struct rank_role role = { .node_claim_fd = -1 };
	if (mode != MODE_ATTACHED)
		role = rank_role_take(&own, mode == MODE_LAUNCHED ? getppid() : first_pid);
	struct session session = {
		.options = options,
		.role = role,
		.mode = mode,
		.first_pid = first_pid,
		/* At once, as only a descriptor from before its end can tell how it ended. */
		.first_pidfd = (int)sys(pidfd_open, first_pid),
		.clock = { options->clock, process_clock_offset(getpid(), options->clock) },
		.folder = { .fd = -1, .spool_copy = -1 },
	};
	bool done = begin(&session);
	if (done) {
		if (!role.is_follower)
			options_print_notes(options);
		warn_of_wrong_order(options, first_pid);
		done = record_and_deliver(&session);
	} else {
		if (*session.door.name)
			socket_files_remove(session.door.name);
		folder_discard(&session.folder);
	}
	watcher_destroy(session.watcher);
	system_destroy(session.system);
	syscall_io_destroy(session.syscall_io);
	collection_destroy(session.pump.collection);
	spool_writer_destroy(session.spool);
	folder_close(&session.folder);
	counter_plan_deinit(&session.counters);
	perf_plan_deinit(&session.plan);
	cleanup_close(&session.first_pidfd);
	cleanup_close(&role.node_claim_fd);
	/* Last, so that the user's next command finds the spool unlocked. */
	if (session.shared.shm) {
		session.shared.shm->state = RUN_FINISHED;
		shm_release_first_process(session.shared.shm);
	}
	return done ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
}
