#include "writer/main/delivery.h"

#include <sys/wait.h>

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/convert.h"
#include "writer/main/machine.h"

/** How often to convert into a folder that is removed meanwhile. */
#define MAX_CONVERSIONS 3

static void record_ending(struct session *session, const struct ending *ending)
{
	char status[32] = "unknown";
	if (ending->wait_status != STATUS_UNKNOWN && WIFSIGNALED(ending->wait_status))
		snprintf(status, sizeof(status), "signal %d", WTERMSIG(ending->wait_status));
	else if (ending->wait_status != STATUS_UNKNOWN)
		snprintf(status, sizeof(status), "%d", WEXITSTATUS(ending->wait_status));
	define_property(session->spool, "EXIT_STATUS", status);
	cpu_times_define(session->spool, &ending->first_times, &ending->last_times);
	if (ending->survivors) {
		AUTO_FREE char *sentence = xasprintf(
			"%zu %s still running and no longer recorded%s", ending->survivors,
			ending->survivors == 1 ? "process is" : "processes are",
			session->options->wait_children ? "" : "; --wait-children follows them");
		define_note(session->spool, sentence);
	}
	spool_writer_finish(session->spool);
	AUTO_FREE char *property = xasprintf("EXIT_STATUS=%s", status);
	pump_check_spool(&session->pump, property);
}

static bool deliver(struct session *session)
{
	struct folder *folder = &session->folder;
	struct convert_job job = { .spool_fd = spool_writer_fd(session->spool),
				   .unspooled_events = spool_dropped_events(session->spool),
				   .heartbeat = &session->shared.shm->progress,
				   .spares_disk = true };
	for (int attempt = 1;; attempt++) {
		if (!folder_restore(folder, job.spool_fd, job.heartbeat))
			return false;
		if (folder->taken_name && attempt == 1)
			log_info("'%s' exists already, so the trace is named '%s'",
				 folder->taken_name, folder->name);
		if (!session->options->convert)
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
	log_info("the run is spooled; make it a trace with: lo2s-run --recover %s", word);
	return true;
}

/** A job has hundreds of ranks, so all but one say a single line, apart from warnings. */
static bool deliver_as_rank(struct session *session)
{
	const struct options *options = session->options;
	bool is_brief = session->role.is_follower && options->log_level == LOG_NORMAL;
	log_set_level(is_brief ? LOG_QUIET : options->log_level);
	bool delivered = deliver(session);
	log_set_level(options->log_level);
	if (delivered && is_brief)
		log_info("rank %d: %s written to %s%s", own_rank(),
			 options->convert ? "trace" : "spool", session->folder.name,
			 session->role.leaves_node ? "; another rank has the node-level sources"
						   : "");
	else if (delivered && own_rank() != NO_RANK)
		log_info("this is rank %d; join the ranks' traces with: lo2s-merge -o OUT TRACE...",
			 own_rank());
	return delivered;
}

bool session_deliver(struct session *session, const struct ending *ending)
{
	record_ending(session, ending);
	bool delivered = deliver_as_rank(session);
	if (delivered && session->options->output_link)
		folder_link(&session->folder, session->options->output_link);
	return delivered;
}
