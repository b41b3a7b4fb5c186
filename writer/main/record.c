#include "writer/main/record.h"

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/main/finish.h"
#include "writer/main/ranks.h"

static void announce_ready(struct session *session)
{
	struct writer_ready *ready = &session->ready;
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
	warn_of_wrong_order(session->options, context->first_pid);
	if (!context->first_pid)
		log_info("recording all CPUs until %syou press Ctrl-C",
			 session->options->duration_ns ? "--duration is over or " : "");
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
	if (end.started)
		return session_finish(session, &end);
	folder_discard(&session->folder);
	return true;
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
