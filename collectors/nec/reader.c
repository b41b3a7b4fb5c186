#include "collectors/nec/reader.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/memory.h"

#define ANSWER_PATIENCE_S 10

static bool receive(const struct helper *reader, void *message, size_t size)
{
	ssize_t received;
	do
		received = recv(reader->socket, message, size, 0);
	while (received < 0 && errno == EINTR);
	return received == (ssize_t)size;
}

char *reader_start(struct helper *reader, struct survey *ret)
{
	char *obstacle = helper_start(reader, (char *[]){ READER_PROGRAM, NULL }, HELPER_IS_SILENT);
	if (obstacle)
		return obstacle;
	setsockopt(reader->socket, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ ANSWER_PATIENCE_S, 0 }, sizeof(struct timeval));
	bool has_answered = receive(reader, ret, sizeof(*ret));
	if (has_answered && !*ret->obstacle)
		return NULL;
	helper_end(reader);
	return xstrdup(has_answered ? ret->obstacle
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
