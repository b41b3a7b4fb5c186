#include "collectors/nec/reader.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/memory.h"

#define ANSWER_TIMEOUT_S 10

static bool receive(const struct helper *reader, void *message, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(reader->socket, message, size, 0)) == (ssize_t)size;
}

char *reader_start(struct helper *reader, struct discovery *ret)
{
	char *reason = helper_start(reader, (char *[]){ READER_PROGRAM, NULL }, HELPER_IS_SILENT);
	if (reason)
		return reason;
	setsockopt(reader->socket, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ ANSWER_TIMEOUT_S, 0 }, sizeof(struct timeval));
	bool has_answered = receive(reader, ret, sizeof(*ret));
	if (has_answered && !*ret->reason)
		return NULL;
	helper_end(reader);
	return xstrdup(has_answered ? ret->reason
				    : "libveosinfo crashes or hangs; see vecmd state get");
}

bool reader_ask(struct helper *reader, struct request request, struct reply *ret)
{
	if (send(reader->socket, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
	    receive(reader, ret, sizeof(*ret)))
		return true;
	helper_end(reader);
	return false;
}
