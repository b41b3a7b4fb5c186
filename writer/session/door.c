#include "writer/session/door.h"

#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "common/log.h"
#include "common/rank.h"

#define MAX_WAITING_CONNECTIONS 1024
#define FEWEST_DESCRIPTORS 32
/** A flood of connections must leave time for the writer's other inputs. */
#define ACCEPTS_PER_TURN 64

static int listen_at(struct door *door, const char *name)
{
	struct sockaddr_un address;
	socklen_t size = session_address(name, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Edge-triggered, or a connection that cannot be accepted would make us spin. */
	struct epoll_event event = { EPOLLIN | EPOLLET, { .fd = fd } };
	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
	    listen(fd, SOMAXCONN) == 0 && epoll_ctl(door->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0)
		return fd;
	int error = errno;
	cleanup_close(&fd);
	errno = error;
	return -1;
}

bool door_open(struct door *door)
{
	/* A connection that cannot be accepted would leave its thread waiting. */
	if (sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS) {
		log_error("the writer needs %d descriptors; raise ulimit -Hn", FEWEST_DESCRIPTORS);
		return false;
	}
	door->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	door->opened_at = clock_read(CLOCK_BOOTTIME);
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	door->max_connections = min_u64(files.rlim_cur / 8 + 1, MAX_WAITING_CONNECTIONS);
	uint64_t unique;
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
		unique = clock_read(CLOCK_REALTIME);
	snprintf(door->name, sizeof(door->name), "lo2s/%016" PRIx64, unique);
	door->listeners[0] = listen_at(door, door->name);
	if (door->listeners[0] < 0) {
		log_error("cannot create the writer's socket: %m; allow Unix sockets, and raise "
			  "ulimit -n");
		return false;
	}
	char alias[SESSION_NAME_SIZE];
	session_alias(door->first_pid, alias);
	door->listeners[1] = door->first_pid ? listen_at(door, alias) : -1;
	return true;
}

void door_close(struct door *door)
{
	for (size_t i = 0; i < COUNT_OF(door->listeners); i++)
		cleanup_close(&door->listeners[i]);
	array_for_each (connection, &door->connections)
		close(*connection);
	array_free(&door->connections);
	close(door->epoll_fd);
}

static struct ucred peer_of(int connection)
{
	struct ucred peer = { 0 };
	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/** The first process may have ended, and left its id to a stranger. */
static bool descends_from_first(const struct door *door, int pid)
{
	return process_descends_from(pid, door->first_pid) &&
	       process_is_older(door->first_pid, clock_read(CLOCK_BOOTTIME) - door->opened_at);
}

/** A process of another user belongs to the run only by descent, as after -U or setuid. */
static bool may_enter(const struct door *door, struct ucred peer)
{
	return peer.pid > 0 && (peer.uid == geteuid() || watcher_knows(door->watcher, peer.pid) ||
				descends_from_first(door, peer.pid));
}

/** @return The sender's thread, or 0 if the hello makes no sense. */
static int check_hello(struct door *door, const struct hello *hello, long size, int pid)
{
	if (size >= (long)sizeof(hello->version) && hello->version != HANDSHAKE_VERSION &&
	    !door->warned_of_release) {
		door->warned_of_release = true;
		log_warning(
			"process %d has the library of another lo2s release and is only sampled; "
			"put this release's in LD_PRELOAD",
			pid);
	}
	if (size != sizeof(*hello) || hello->version != HANDSHAKE_VERSION ||
	    hello->kind > HELLO_INHERIT)
		return 0;
	int tid = hello->tid;
	if (hello->pid != pid)
		tid = hello->tid == hello->pid ? pid : task_outer_id(pid, hello->tid);
	return tid > 0 && task_exists(pid, tid) ? tid : 0;
}

/** @return false if the hello is still to come. */
static bool answer(struct door *door, int connection)
{
	struct hello hello = { 0 };
	int events[THREAD_EVENT_COUNT];
	long size = receive_with_fds(connection, &hello, sizeof(hello), events);
	if (size == -EAGAIN)
		return false;
	int pid = peer_of(connection).pid, tid = check_hello(door, &hello, size, pid);
	/*
	 * Another user's descriptors could be anything, and root can open the events itself. Those
	 * from another PID namespace would report that namespace's ids.
	 */
	bool has_events = tid && events[THREAD_EVENT_COUNT - 1] >= 0 && hello.pid == pid &&
			  peer_of(connection).uid == geteuid();
	for (size_t i = 0; !has_events && i < THREAD_EVENT_COUNT; i++)
		cleanup_close(&events[i]);
	if (!tid)
		return true;
	struct welcome welcome = {
		pid,
		tid,
		watcher_greet(door->watcher, hello.kind, pid, tid, has_events ? events : NULL),
		door->first_waits && pid == door->first_pid,
		hello.kind == HELLO_PROCESS ? process_clock_offset(pid, door->clock) : 0,
	};
	if (hello.kind == HELLO_PROCESS)
		syscall_io_greet(door->syscall_io, pid);
	if (hello.rank && hello.rank <= MAX_RANK + 1)
		watcher_note_rank(door->watcher, pid, hello.rank - 1);
	send_with_fds(connection, &welcome, sizeof(welcome), &door->area_fd,
		      hello.kind == HELLO_PROCESS);
	return true;
}

static void close_connection(struct door *door, int *waiting)
{
	close(*waiting);
	const int *end = door->connections.items + --door->connections.count;
	memmove(waiting, waiting + 1, (size_t)(end - waiting) * sizeof(*waiting));
}

/** The library sends its hello at once, so the one that has waited longest is none of its. */
static void keep_waiting(struct door *door, int connection)
{
	if (door->connections.count == door->max_connections) {
		answer(door, door->connections.items[0]);
		close_connection(door, door->connections.items);
	}
	array_append(&door->connections, connection);
}

static void accept_some(struct door *door, int listener)
{
	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection < 0)
			return;
		struct epoll_event event = { EPOLLIN, { .fd = connection } };
		if (!may_enter(door, peer_of(connection)) || answer(door, connection) ||
		    epoll_ctl(door->epoll_fd, EPOLL_CTL_ADD, connection, &event) != 0)
			close(connection);
		else
			keep_waiting(door, connection);
	}
	/* This has those that are left reported again. */
	struct epoll_event again = { EPOLLIN | EPOLLET, { .fd = listener } };
	epoll_ctl(door->epoll_fd, EPOLL_CTL_MOD, listener, &again);
}

/** The connection may have been closed since its event came. */
static void answer_late(struct door *door, int connection)
{
	array_for_each (waiting, &door->connections) {
		if (*waiting == connection && answer(door, connection)) {
			close_connection(door, waiting);
			return;
		}
	}
}

void door_serve(struct door *door)
{
	struct epoll_event events[32];
	int count = epoll_wait(door->epoll_fd, events, COUNT_OF(events), 0);
	for (int i = 0; i < count; i++) {
		int fd = events[i].data.fd;
		if (fd == door->listeners[0] || fd == door->listeners[1])
			accept_some(door, fd);
		else
			answer_late(door, fd);
	}
}
