#include "writer/main/session.h"

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/convert.h"
#include "writer/main/ranks.h"
#include "writer/main/run_info.h"
#include "writer/symbols/debug_server.h"
#include "writer/symbols/disassembler.h"

/** Better said now than after the run. A spool may be converted on another machine, though. */
static bool can_name_samples(void)
{
	if (!run_options.convert)
		return true;
	AUTO_FREE char *reason = run_options.dwarf == DWARF_FULL ? debug_server_check() : NULL;
	if (reason)
		return log_fail("cannot use --dwarf full: %s", reason);
	const char *failure = run_options.disassemble == CHOICE_ON ? disassembler_load() : NULL;
	if (failure)
		log_error("cannot disassemble: %s; install Capstone, or leave out --disassemble",
			  failure);
	return !failure;
}

static bool prepare_collectors(struct session *session)
{
	struct run_plan *plan = &session->plan;
	plan->drain_interval = NS_PER_S;
	if (run_options.perf_readout_interval_ns)
		plan->drain_interval = min_u64(NS_PER_S, run_options.perf_readout_interval_ns);
	if (run_options.ringbuf_read_interval_ns)
		plan->drain_interval =
			min_u64(plan->drain_interval, run_options.ringbuf_read_interval_ns);
	session->collection = collection_create(collector_table, &session->context, plan);
	if (run_options.python)
		array_append(&plan->variables, xstrdup("PYTHONPERFSUPPORT=1"));
	return session->collection;
}

static bool pack_variables(struct writer_ready *ready, const string_list *variables)
{
	char *end = ready->variables;
	array_for_each (variable, variables) {
		size_t room = (size_t)(ready->variables + sizeof(ready->variables) - 1 - end);
		if (strlen(*variable) >= room)
			return log_fail("%.*s would be longer than %zu bytes; shorten it",
					(int)strcspn(*variable, "="), *variable, room);
		end = stpcpy(end, *variable) + 1;
	}
	return true;
}

static void describe_run(struct session *session)
{
	const struct run_plan *plan = &session->plan;
	int pid = session->context.first_pid;
	static char *const no_program[] = { "all CPUs", NULL };
	if (!run_options.delay_ns)
		define_clock_pair(session->spool, &session->clock);
	define_run(session->spool, pid ? run_options.arguments : no_program, pid);
	const char *event = plan->sampled_event ? plan->sampled_event : "";
	spool_define(
		session->spool, SPOOL_SAMPLING,
		FIELDS(plan->sampling_period, plan->period_is_time, lines_for(run_options.dwarf)),
		event, strlen(event));
	if (run_options.python)
		define_property(session->spool, "PYTHON", "true");
	if (session->context.node_is_taken)
		define_note(session->spool,
			    "node-level sources are in the trace of another rank of this node");
	array_for_each (sentence, &plan->notes)
		define_note(session->spool, *sentence);
}

/** The folder holds the spool and the trace together for a while, and the trace is larger. */
static uint64_t spool_limit(void)
{
	return run_options.max_size ? run_options.max_size / 6 : UINT64_MAX;
}

static bool create_own_folder(struct session *session)
{
	AUTO_FREE char *name = options_trace_name(&run_options, session->context.first_pid);
	return name && folder_create(&session->folder, name);
}

static bool open_spool(struct session *session)
{
	if (!run_options.job_folder && !create_own_folder(session))
		return false;
	session->spool = spool_writer_create(session->folder.fd, spool_limit());
	if (session->spool) {
		describe_run(session);
		if (spool_begin(session->spool))
			return true;
	}
	return log_fail(
		"cannot write into '%s': %m; choose another folder with -o or LO2S_OUTPUT_TRACE",
		session->folder.name);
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

static bool start_recording(struct session *session, uid_t program_user)
{
	struct shm_mapping *shared = &session->shared;
	uint64_t start = trace_time(&session->clock) + run_options.delay_ns;
	uint64_t window_start = run_options.delay_ns ? start : 0;
	uint64_t window_end =
		run_options.duration_ns ? start + run_options.duration_ns : UINT64_MAX;
	if (!listener_open(&session->listener, &session->context, session->collection, shared))
		return false;
	if (!collection_open(session->collection, shared->shm, window_start, window_end))
		return false;
	struct drain_setup setup = {
		.spool = session->spool,
		.shm = shared->shm,
		.settings = &shared->settings,
		.clock = &session->clock,
		.window_start = window_start,
		.scheduling = session->plan.thread_events && run_options.scheduling != CHOICE_OFF,
		.period_is_default = session->plan.period_is_default,
		.counters = session->plan.counters,
		.disassemble = run_options.disassemble == CHOICE_ON ||
			       (HAVE_CAPSTONE && run_options.disassemble == CHOICE_DEFAULT),
		.program_user = program_user,
	};
	session->drain_thread = (struct drain_thread){
		.setup = setup,
		.collection = session->collection,
		.interval = session->plan.drain_interval,
		.window_end = window_end,
		.folder_name = session->folder.name,
		.kernel_interval =
			run_options.kernel_choice.mask ? run_options.readout_interval_ns : 0,
	};
	return drain_thread_start(&session->drain_thread);
}

static bool start(struct session *session)
{
	/* First, so that the job gets all of its warnings. */
	if (run_options.job_folder && !join_job(&session->folder))
		return false;
	struct identity user;
	if (!can_name_samples() || !options_identity(&user))
		return false;
	if (!prepare_collectors(session))
		return false;
	if (!pack_variables(&session->ready, &session->plan.variables))
		return false;
	if (!shm_mapping_create(&session->shared, &session->plan, spool_limit()))
		return false;
	if (!open_spool(session))
		return false;
	struct shm *shm = session->shared.shm;
	if (session->context.mode == MODE_PRELOADED)
		write_crash_message(session, shm->crash_message, sizeof(shm->crash_message));
	return start_recording(session, user.uid);
}

bool session_start(struct session *session, enum run_mode mode, int first_pid)
{
	clockid_t clock = run_options.clock;
	*session = (struct session){
		.context = { .clock = &session->clock, .mode = mode, .first_pid = first_pid },
		/* At once, as only a descriptor from before its end can tell how it ended. */
		.first_pidfd = (int)sys(pidfd_open, first_pid),
		.clock = { .id = clock, .offset = process_clock_offset(getpid(), clock) },
		.folder = { .fd = -1, .spool_copy = -1 },
	};
	session->node_claim_fd = take_role_among_ranks(&session->context);
	if (start(session))
		return true;
	if (*session->listener.name)
		listener_close(&session->listener);
	folder_discard(&session->folder);
	return false;
}

void session_deinit(struct session *session)
{
	collection_destroy(session->collection);
	spool_writer_destroy(session->spool);
	folder_close(&session->folder);
	string_list_free(&session->plan.variables);
	string_list_free(&session->plan.notes);
	cleanup_close(&session->first_pidfd);
	cleanup_close(&session->node_claim_fd);
	/* Last, so that the user's next command finds the spool unlocked. */
	if (session->shared.shm) {
		session->shared.shm->state = RUN_FINISHED;
		shm_release_first_process(session->shared.shm);
	}
}
