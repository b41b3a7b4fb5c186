#include "writer/main/record.h"

#include <sys/wait.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/convert.h"
#include "writer/main/event_loop.h"
#include "writer/main/ranks.h"

/* The end of a run: closes the spool, converts it, and says where the trace is. */

/** How often to convert into a folder that is removed meanwhile. */
#define MAX_CONVERSIONS 3

static void define_run_end(struct session *session, const struct run_end *end)
{
	char status[32] = "unknown";
	if (end->wait_status != STATUS_UNKNOWN && WIFSIGNALED(end->wait_status))
		snprintf(status, sizeof(status), "signal %d", WTERMSIG(end->wait_status));
	else if (end->wait_status != STATUS_UNKNOWN)
		snprintf(status, sizeof(status), "%d", WEXITSTATUS(end->wait_status));
	define_property(session->spool, "EXIT_STATUS", status);
	cpu_times_define(session->spool, &end->first_times, &end->last_times);
	if (end->survivors) {
		AUTO_FREE char *sentence = xasprintf(
			"%zu %s still running and no longer recorded%s", end->survivors,
			end->survivors == 1 ? "process is" : "processes are",
			run_options.wait_children ? "" : "; --wait-children follows them");
		define_note(session->spool, sentence);
	}
	spool_writer_finish(session->spool);
	AUTO_FREE char *property = xasprintf("EXIT_STATUS=%s", status);
	drain_thread_check_spool(&session->drain_thread, property);
}

static bool write_trace(struct session *session)
{
	struct folder *folder = &session->folder;
	struct convert_job job = { .spool_fd = spool_writer_fd(session->spool),
				   .unspooled_events = spool_dropped_events(session->spool),
				   .heartbeat = &session->shared.shm->progress,
				   .max_size = run_options.max_size,
				   .spares_disk = true };
	for (int attempt = 1;; attempt++) {
		if (!folder_restore(folder, job.spool_fd, job.heartbeat))
			return false;
		if (folder->taken_name && attempt == 1)
			log_info("'%s' exists already, so the trace is named '%s'",
				 folder->taken_name, folder->name);
		if (!run_options.convert)
			break;
		job.folder_fd = folder->fd;
		job.folder_name = folder->name;
		job.retried_if_removed = attempt < MAX_CONVERSIONS;
		if (convert(&job))
			return true;
		if (!job.retried_if_removed || !folder_lacks_spool(folder))
			return false;
	}
	AUTO_FREE char *word = shell_word(folder->name);
	if (!run_options.job_folder)
		log_info("the run is spooled; make it a trace with: lo2s-run --recover %s", word);
	return true;
}

/** A job has hundreds of ranks, so all but one say a single line, apart from warnings. */
static bool write_trace_as_rank(struct session *session)
{
	bool is_brief = session->context.is_secondary_rank && run_options.log_level == LOG_NORMAL;
	log_set_level(is_brief ? LOG_QUIET : run_options.log_level);
	bool is_written = write_trace(session);
	log_set_level(run_options.log_level);
	if (is_written && is_brief)
		log_info("rank %d: %s written to %s%s", own_rank(),
			 run_options.convert ? "trace" : "spool", session->folder.name,
			 session->context.node_is_taken
				 ? "; another rank has the node-level sources"
				 : "");
	else if (is_written && own_rank() != NO_RANK)
		log_info("this is rank %d; join the ranks' traces with: lo2s-merge -o OUT TRACE...",
			 own_rank());
	return is_written;
}

/** @return false after printing an error. */
static bool session_finish(struct session *session, const struct run_end *end)
{
	define_run_end(session, end);
	if (run_options.job_folder)
		return write_trace(session);
	bool is_written = write_trace_as_rank(session);
	if (is_written && run_options.output_link)
		link_to_folder(session->folder.absolute_name, run_options.output_link);
	return is_written;
}

static void announce_ready(struct session *session)
{
	struct writer_ready *ready = &session->ready;
	ready->ptracer = session->shared.settings.ptracer;
	memcpy(ready->session, session->listener.name, sizeof(ready->session));
	AUTO_FREE char *word = shell_word(session->folder.name);
	snprintf(ready->folder, sizeof(ready->folder), "%s",
		 strlen(word) < sizeof(ready->folder) ? word : "DIR");
	send(WRITER_CONTROL_FD, ready, sizeof(*ready), MSG_NOSIGNAL);
}

static bool run(struct session *session)
{
	const struct collector_context *context = &session->context;
	if (!context->is_secondary_rank)
		options_print_notes();
	warn_of_wrong_order(context->first_pid);
	if (!context->first_pid)
		log_info("recording all CPUs until %syou press Ctrl-C",
			 run_options.duration_ns ? "--duration is over or " : "");
	else if (context->mode == MODE_ATTACHED)
		log_info("recording process %d until it ends or you press Ctrl-C",
			 context->first_pid);
	else
		announce_ready(session);
	struct run_end end = event_loop_run(session);
	listener_close(&session->listener);
	drain_thread_stop(&session->drain_thread);
	/* Before the conversion, which needs the descriptors and the memory. */
	collection_destroy(session->collection);
	session->collection = NULL;
	bool is_done = true;
	if (end.started)
		is_done = session_finish(session, &end);
	else
		folder_discard(&session->folder);
	array_free(&end.first_times.stolen);
	array_free(&end.last_times.stolen);
	return is_done;
}

bool record(enum run_mode mode, int first_pid)
{
	struct session session;
	bool succeeded = session_start(&session, mode, first_pid);
	if (succeeded)
		succeeded = run(&session);
	session_deinit(&session);
	return succeeded;
}
