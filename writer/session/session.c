#include "writer/session/session.h"

#include <sys/wait.h>

#include "common/log.h"
#include "writer/convert/convert.h"
#include "writer/session/machine.h"
#include "writer/session/serve.h"

static void note(struct session *session, const char *sentence)
{
	spool_define(session->spool, SPOOL_NOTE, NULL, sentence, strlen(sentence));
}

static bool open_spool(struct session *session)
{
	const struct options *options = session->options;
	AUTO_FREE char *name = options_trace_name(options, session->first_pid);
	if (!name || !folder_create(&session->folder, name))
		return false;
	session->spool = spool_writer_create(session->folder.fd);
	if (!session->spool) {
		log_error("cannot write into '%s': %m; choose another folder with -o or "
			  "LO2S_OUTPUT_TRACE",
			  session->folder.name);
		return false;
	}
	const struct perf_plan *plan = &session->plan;
	define_clock_pair(session->spool, &session->clock);
	define_run(session->spool, options->arguments, session->first_pid);
	const char *event = plan->sampling ? plan->event_name : "";
	spool_define(session->spool, SPOOL_SAMPLING,
		     FIELDS(plan->period, plan->period_is_time, options->source_lines), event,
		     strlen(event));
	array_for_each (sentence, &plan->notes)
		note(session, *sentence);
	return true;
}

static bool watch_first_process(struct session *session)
{
	int pid = session->first_pid, error = 0;
	if (session->mode == MODE_LAUNCHED)
		watcher_await_exec(session->watcher, pid);
	if (session->mode == MODE_ATTACHED)
		error = watcher_attach(session->watcher, pid);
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

static bool begin(struct session *session)
{
	const struct options *options = session->options;
	struct shared_area *shared = &session->shared;
	if (!perf_plan_init(&session->plan, options) ||
	    !shared_area_create(shared, options, &session->plan) || !open_spool(session))
		return false;
	if (session->mode == MODE_PRELOADED)
		snprintf(shared->area->farewell, sizeof(shared->area->farewell),
			 "lo2s: error: lo2s-writer has died, so the rest of the run is not "
			 "recorded; "
			 "save the trace so far with: lo2s-run --recover '%.800s'\n",
			 session->folder.absolute_name);

	uint64_t start = trace_time(&session->clock) + options->delay_ns;
	uint64_t window_start = options->delay_ns ? start : 0;
	session->watcher =
		watcher_create(&session->plan, &session->clock, shared->area, window_start);
	session->door =
		(struct door){ session->watcher, shared->fd, options->clock, session->first_pid,
			       .first_waits = session->mode == MODE_PRELOADED };
	session->pump = (struct pump){
		{ session->spool, shared->area, &shared->settings, &session->clock, window_start,
		  session->plan.available && options->scheduling != CHOICE_OFF },
		session->watcher,
		shortest_interval(options),
		.window_end = options->duration_ns ? start + options->duration_ns : UINT64_MAX,
	};
	return door_open(&session->door) && watch_first_process(session) &&
	       pump_start(&session->pump);
}

static void announce_ready(const struct session *session)
{
	struct writer_ready ready = { 0 };
	memcpy(ready.session, session->door.name, sizeof(ready.session));
	snprintf(ready.folder, sizeof(ready.folder), "%s", session->folder.name);
	send(WRITER_CONTROL_FD, &ready, sizeof(ready), MSG_NOSIGNAL);
}

static void record_ending(struct session *session, const struct ending *ending)
{
	char status[32] = "unknown";
	if (ending->wait_status != STATUS_UNKNOWN && WIFSIGNALED(ending->wait_status))
		snprintf(status, sizeof(status), "signal %d", WTERMSIG(ending->wait_status));
	else if (ending->wait_status != STATUS_UNKNOWN)
		snprintf(status, sizeof(status), "%d", WEXITSTATUS(ending->wait_status));
	define_property(session->spool, "EXIT_STATUS", status);
	if (ending->survivors) {
		AUTO_FREE char *sentence = xasprintf(
			"%zu %s still running and no longer recorded%s", ending->survivors,
			ending->survivors == 1 ? "process is" : "processes are",
			session->options->wait_children ? "" : "; --wait-children follows them");
		note(session, sentence);
	}
	spool_define(session->spool, SPOOL_FINISH, FIELDS(session->pump.end_time), NULL, 0);
}

static bool deliver(struct session *session)
{
	struct folder *folder = &session->folder;
	struct spool_writer *spool = session->spool;
	spool_writer_finish(spool);
	if (spool_error(spool))
		log_warning("writing to '%s' failed during the run: %s; the trace ends there",
			    folder->name, strerror(spool_error(spool)));
	if (!folder_restore(folder, spool_writer_fd(spool)))
		return false;
	if (folder->taken_name)
		log_info("'%s' exists already, so the trace is named '%s'", folder->taken_name,
			 folder->name);
	if (session->options->output_link)
		folder_link(folder, session->options->output_link);
	if (!session->options->convert) {
		log_info("the run is spooled; make it a trace with: lo2s-run --recover '%s'",
			 folder->name);
		return true;
	}
	return convert(&(struct convert_job){ folder->fd, folder->name, spool_writer_fd(spool),
					      spool_dropped_events(spool),
					      &session->shared.area->progress });
}

static bool record_and_deliver(struct session *session)
{
	if (session->mode == MODE_ATTACHED)
		log_info("recording process %d until it ends or you press Ctrl-C",
			 session->first_pid);
	else
		announce_ready(session);
	struct ending ending = serve(session);
	door_close(&session->door);
	pump_stop(&session->pump);
	watcher_destroy(session->watcher);
	session->watcher = NULL;
	bool delivered = true;
	if (ending.started) {
		record_ending(session, &ending);
		delivered = deliver(session);
	} else {
		folder_discard(&session->folder);
	}
	session->shared.area->state = RUN_FINISHED;
	area_release_first_process(session->shared.area);
	return delivered;
}

int session_run(const struct options *options, enum session_mode mode, int first_pid)
{
	struct session session = {
		options,	 mode,
		first_pid,	 { options->clock, process_clock_offset(getpid(), options->clock) },
		.folder.fd = -1,
	};
	bool done = begin(&session);
	if (done) {
		options_print_notes(options);
		done = record_and_deliver(&session);
	} else {
		folder_discard(&session.folder);
	}
	watcher_destroy(session.watcher);
	spool_writer_destroy(session.spool);
	folder_close(&session.folder);
	perf_plan_deinit(&session.plan);
	return done ? EXIT_SUCCESS : EXIT_TRACER_ERROR;
}
