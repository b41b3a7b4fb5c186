#include "preload/writer_link.h"

#include <poll.h>
#include <sys/uio.h>

#include "preload/environment.h"
#include "preload/text.h"
#include "preload/writer_sockets.h"
#include "protocol/rank.h"

#define FIRST_SLICE_NS (2 * NS_PER_MS)
#define STUCK_AFTER_SLICES (2 * NS_PER_S / WAIT_SLICE_NS)

static bool stderr_is_the_runs(void)
{
	struct stat status = { 0 };
	return !library.shm || (sys(fstat, STDERR_FILENO, &status) == 0 &&
				status.st_dev == library.settings.stderr_device &&
				status.st_ino == library.settings.stderr_inode);
}

static void say(const char *text, size_t size)
{
	/* A pipe without a reader would raise SIGPIPE, and a full one would block. */
	struct pollfd output = { STDERR_FILENO, POLLOUT, 0 };
	if (stderr_is_the_runs() && sys(ppoll, &output, 1, &(struct timespec){ 0 }) == 1 &&
	    output.revents == POLLOUT)
		sys(write, STDERR_FILENO, text, size);
}

void complain(const char *cause, int error)
{
	char line[256], *limit = line + sizeof(line);
	char *end = text_append(line, limit, "lo2s: error: ");
	end = text_append(end, limit, cause);
	/* Unlike strerror, this neither translates nor allocates. */
	const char *description = strerrordesc_np(error);
	if (error && description) {
		end = text_append(end, limit, " (");
		end = text_append(end, limit, description);
		end = text_append(end, limit, ")");
	}
	*end++ = '\n';
	say(line, (size_t)(end - line));
}

static bool writer_lives(void)
{
	struct shm *shm = library.shm;
	if (mutex_has_owner(&shm->writer_alive))
		return true;
	if (shm->state != RUN_FINISHED && stderr_is_the_runs() &&
	    !atomic_exchange(&shm->crash_message_printed, 1))
		say(shm->crash_message, strnlen(shm->crash_message, sizeof(shm->crash_message)));
	return false;
}

bool writer_records(void)
{
	if (writer_lives() && library.shm->state == RUN_RECORDING)
		return true;
	library.domains = 0;
	return false;
}

bool writer_worth_waiting(struct patience *patience, bool timed_out)
{
	struct shm *shm = library.shm;
	patience->idle_slices += timed_out;
	if (!shm)
		return patience->idle_slices < STUCK_AFTER_SLICES;
	uint32_t progress = shm->progress;
	if (progress != patience->progress)
		*patience = (struct patience){ progress, 0 };
	if (patience->idle_slices >= STUCK_AFTER_SLICES)
		shm->stuck_at = progress;
	return writer_lives() && shm->stuck_at != progress;
}

/** An abstract name can be taken by anyone once the writer has gone. */
static bool peer_is_trusted(int connection)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);
	sys(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.uid == 0 || peer.uid == sys(geteuid) || peer.uid == sys(getuid);
}

struct handshake {
	const char *session;
	int connection;
	struct patience patience;
	uint32_t slices;
};

/** The first is short, so that a writer that is known to be stuck costs next to nothing. */
static struct timespec next_slice(const struct handshake *handshake)
{
	return timespec_from_ns(handshake->slices ? WAIT_SLICE_NS : FIRST_SLICE_NS);
}

/** Call after a slice in which nothing came. */
static bool keep_waiting(struct handshake *handshake)
{
	if (stall_flag_is_raised(handshake->session))
		return false;
	/* Progress is the drain's, and says nothing of the thread that is to answer. */
	if (++handshake->slices < 8 * STUCK_AFTER_SLICES &&
	    writer_worth_waiting(&handshake->patience, true))
		return true;
	stall_flag_raise(handshake->session);
	return false;
}

static long connect_patiently(struct handshake *handshake)
{
	if (!writer_worth_waiting(&handshake->patience, false))
		return -ETIMEDOUT;
	do {
		long result = writer_connect(handshake->connection, handshake->session,
					     SOCKET_HANDSHAKES);
		if (result != -EAGAIN)
			return result;
		struct timespec slice = next_slice(handshake);
		sys(nanosleep, &slice);
	} while (keep_waiting(handshake));
	return -ETIMEDOUT;
}

static long receive_reply(struct handshake *handshake, struct register_reply *ret, int *shm_fd_ret)
{
	do {
		struct timespec slice = next_slice(handshake);
		struct pollfd reply = { handshake->connection, POLLIN, 0 };
		if (sys(ppoll, &reply, 1, &slice) <= 0)
			continue;
		int fds[THREAD_EVENT_COUNT];
		long size = receive_with_fds(handshake->connection, ret, sizeof(*ret), fds);
		if (shm_fd_ret)
			*shm_fd_ret = fds[0];
		else if (fds[0] >= 0)
			sys(close, fds[0]);
		return size == sizeof(*ret) ? 0 : -ECONNREFUSED;
	} while (keep_waiting(handshake));
	return -ETIMEDOUT;
}

static int open_connection(void)
{
	return (int)sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/** The hello stays in the socket's queue until the writer runs again. */
static void report_giving_up(const char *session, struct register_request request)
{
	int connection = open_connection();
	if (connection < 0)
		return;
	request.kind = REGISTER_GAVE_UP;
	if (writer_connect(connection, session, SOCKET_HANDSHAKES) == 0)
		send_with_fds(connection, &request, sizeof(request), NULL, 0);
	sys(close, connection);
}

int writer_greet(const char *session, enum register_kind kind, const int *events,
		 struct register_reply *reply_ret, int *shm_fd_ret)
{
	int connection = open_connection();
	if (connection < 0)
		return connection;
	struct handshake handshake = { .session = session, .connection = connection };
	long result = connect_patiently(&handshake);
	if (!result && !library.shm && !peer_is_trusted(connection))
		result = -ECONNREFUSED;
	struct register_request request = { HANDSHAKE_VERSION, kind, (int32_t)sys(getpid),
					    (int32_t)sys(gettid), 0 };
	/* Later, another thread could be changing the environment. */
	if (!library.shm)
		request.rank = (uint32_t)(rank_from(environment_value) + 1);
	if (!result)
		result = send_with_fds(connection, &request, sizeof(request), events,
				       events ? THREAD_EVENT_COUNT : 0);
	if (result > 0)
		result = receive_reply(&handshake, reply_ret, shm_fd_ret);
	sys(close, connection);
	if (result == -ETIMEDOUT && !library.shm)
		report_giving_up(session, request);
	return result == -EPIPE ? -ECONNREFUSED : (int)result;
}
