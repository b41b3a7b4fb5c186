#include "preload/writer_link.h"

#include <poll.h>
#include <sys/uio.h>

#include "common/rank.h"
#include "preload/environment.h"
#include "preload/text.h"

#define STUCK_AFTER_SLICES (2 * NS_PER_S / WAIT_SLICE_NS)

static bool stderr_is_the_runs(void)
{
	struct stat status = { 0 };
	return !library.area || (sys(fstat, STDERR_FILENO, &status) == 0 &&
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
	struct area *area = library.area;
	if (mutex_has_owner(&area->writer_alive))
		return true;
	if (area->state != RUN_FINISHED && stderr_is_the_runs() &&
	    !atomic_exchange(&area->farewell_said, 1))
		say(area->farewell, strnlen(area->farewell, sizeof(area->farewell)));
	return false;
}

bool writer_records(void)
{
	if (writer_lives() && library.area->state == RUN_RECORDING)
		return true;
	library.sources = 0;
	return false;
}

bool writer_worth_waiting(struct patience *patience, bool timed_out)
{
	struct area *area = library.area;
	patience->idle_slices += timed_out;
	if (!area)
		return patience->idle_slices < STUCK_AFTER_SLICES;
	uint32_t progress = area->progress;
	if (progress != patience->progress)
		*patience = (struct patience){ progress, 0 };
	if (patience->idle_slices >= STUCK_AFTER_SLICES)
		area->stuck_at = progress;
	return writer_lives() && area->stuck_at != progress;
}

/** An abstract name can be taken by anyone once the writer has gone. */
static bool peer_is_trusted(int connection)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);
	sys(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.uid == 0 || peer.uid == sys(geteuid) || peer.uid == sys(getuid);
}

static long connect_patiently(int connection, const char *session)
{
	struct sockaddr_un address;
	socklen_t size = session_address(session, &address);
	struct patience patience = { 0 };
	for (bool waited = false; writer_worth_waiting(&patience, waited); waited = true) {
		long result = sys(connect, connection, &address, size);
		if (result != -EAGAIN)
			return result;
		struct timespec slice = timespec_from_ns(WAIT_SLICE_NS);
		sys(nanosleep, &slice);
	}
	return -ETIMEDOUT;
}

static long receive_welcome(int connection, struct welcome *ret, int *area_fd_ret)
{
	struct patience patience = { 0 };
	/* Progress is the drain's, and says nothing of the thread that is to answer. */
	uint64_t slices = 0;
	for (bool timed_out = false;
	     slices++ < 8 * STUCK_AFTER_SLICES && writer_worth_waiting(&patience, timed_out);) {
		struct timespec slice = timespec_from_ns(WAIT_SLICE_NS);
		struct pollfd reply = { connection, POLLIN, 0 };
		long ready = sys(ppoll, &reply, 1, &slice);
		timed_out = ready <= 0;
		if (timed_out)
			continue;
		int fds[THREAD_EVENT_COUNT];
		long size = receive_with_fds(connection, ret, sizeof(*ret), fds);
		if (area_fd_ret)
			*area_fd_ret = fds[0];
		else if (fds[0] >= 0)
			sys(close, fds[0]);
		return size == sizeof(*ret) ? 0 : -ECONNREFUSED;
	}
	return -ETIMEDOUT;
}

int writer_greet(const char *session, enum hello_kind kind, const int *events,
		 struct welcome *welcome_ret, int *area_fd_ret)
{
	int connection = (int)sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (connection < 0)
		return connection;
	long result = connect_patiently(connection, session);
	if (!result && !library.area && !peer_is_trusted(connection))
		result = -ECONNREFUSED;
	struct hello hello = { HANDSHAKE_VERSION, kind, (int32_t)sys(getpid), (int32_t)sys(gettid),
			       0 };
	/* Later, another thread could be changing the environment. */
	if (!library.area)
		hello.rank = (uint32_t)(rank_from(environment_value) + 1);
	if (!result)
		result = send_with_fds(connection, &hello, sizeof(hello), events,
				       events ? THREAD_EVENT_COUNT : 0);
	if (result > 0)
		result = receive_welcome(connection, welcome_ret, area_fd_ret);
	sys(close, connection);
	return result == -EPIPE ? -ECONNREFUSED : (int)result;
}
