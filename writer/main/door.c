#include "writer/main/door.h"

#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/log.h"
#include "protocol/rank.h"
#include "writer/main/socket_files.h"

#define MAX_WAITING_CONNECTIONS 1024
#define FEWEST_DESCRIPTORS 32
/** A flood of connections must leave time for the writer's other inputs. */
#define ACCEPTS_PER_TURN 64
#define DATAGRAMS_PER_TURN 1024

enum socket_place {
	PLACE_ABSTRACT,
	PLACE_FILE,
};

static bool bind_at(int fd, const char *name, enum session_socket which, enum socket_place place)
{
	if (place == PLACE_FILE)
		return socket_file_bind(fd, name, which);
	struct sockaddr_un address;
	socklen_t size = socket_abstract_address(name, which, &address);
	return bind(fd, (struct sockaddr *)&address, size) == 0;
}

static bool open_socket(struct door *door, const char *name, enum session_socket which,
			enum socket_place place)
{
	int type = which == SOCKET_HANDSHAKES ? SOCK_SEQPACKET : SOCK_DGRAM;
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return false;
	bool is_open = bind_at(fd, name, which, place);
	struct epoll_event event = { EPOLLIN, { .fd = fd } };
	if (is_open && which == SOCKET_HANDSHAKES) {
		is_open = listen(fd, SOMAXCONN) == 0;
		/* Edge-triggered, or a connection that cannot be accepted would make us spin. */
		event.events |= EPOLLET;
	}
	if (is_open && epoll_ctl(door->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0) {
		array_append(&door->sockets[which], fd);
		return true;
	}
	int error = errno;
	close(fd);
	errno = error;
	return false;
}

/** @return false if that for the handshakes cannot be opened. */
static bool open_sockets(struct door *door, const char *name, enum socket_place place)
{
	if (!open_socket(door, name, SOCKET_HANDSHAKES, place))
		return false;
	open_socket(door, name, SOCKET_STALL_FLAG, place);
	return true;
}

bool door_open(struct door *door)
{
	/* A connection that cannot be accepted would leave its thread waiting. */
	if (sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS) {
		log_error("the writer needs %d descriptors; raise ulimit -Hn", FEWEST_DESCRIPTORS);
		return false;
	}
	door->shm =
		mmap(NULL, sizeof(*door->shm), PROT_READ | PROT_WRITE, MAP_SHARED, door->shm_fd, 0);
	if (door->shm == MAP_FAILED) {
		log_error("cannot map the shared memory: %m; raise ulimit -v");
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
	if (!open_sockets(door, door->name, PLACE_ABSTRACT)) {
		log_error("cannot create the writer's socket: %m; allow Unix sockets, and raise "
			  "ulimit -n");
		return false;
	}
	if (!door->first_pid)
		return true;
	socket_files_remove_stale();
	open_sockets(door, door->name, PLACE_FILE);
	char alias[SESSION_NAME_SIZE];
	session_alias(door->first_pid, alias);
	open_sockets(door, alias, PLACE_ABSTRACT);
	return true;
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
static int check_request(struct door *door, const struct register_request *request, long size,
			 int pid)
{
	if (size >= (long)sizeof(request->version) && request->version != HANDSHAKE_VERSION &&
	    !door->warned_of_release) {
		door->warned_of_release = true;
		log_warning(
			"process %d has the library of another lo2s release and is only sampled; "
			"put this release's in LD_PRELOAD",
			pid);
	}
	if (size != sizeof(*request) || request->version != HANDSHAKE_VERSION ||
	    request->kind > REGISTER_INHERITED)
		return 0;
	int tid = request->tid;
	if (request->pid != pid)
		tid = request->tid == request->pid ? pid : task_outer_id(pid, request->tid);
	return tid > 0 && task_exists(pid, tid) ? tid : 0;
}

static bool has_given_up(const struct register_request *request, long size)
{
	return size == sizeof(*request) && request->version == HANDSHAKE_VERSION &&
	       request->kind == REGISTER_GAVE_UP;
}

/** @return false if the hello is still to come. */
static bool answer(struct door *door, int connection)
{
	struct register_request request = { 0 };
	int events[THREAD_EVENT_COUNT];
	long size = receive_with_fds(connection, &request, sizeof(request), events);
	if (size == -EAGAIN)
		return false;
	if (has_given_up(&request, size))
		door->shm->unanswered_processes++;
	int pid = peer_of(connection).pid, tid = check_request(door, &request, size, pid);
	/*
	 * Another user's descriptors could be anything, and root can open the events itself. Those
	 * from another PID namespace would report that namespace's ids.
	 */
	bool has_events = tid && events[THREAD_EVENT_COUNT - 1] >= 0 && request.pid == pid &&
			  peer_of(connection).uid == geteuid();
	for (size_t i = 0; !has_events && i < THREAD_EVENT_COUNT; i++)
		cleanup_close(&events[i]);
	if (!tid)
		return true;
	struct register_reply reply = {
		pid,
		tid,
		watcher_greet(door->watcher, request.kind, pid, tid, has_events ? events : NULL),
		door->first_waits && pid == door->first_pid,
		request.kind == REGISTER_PROCESS ? process_clock_offset(pid, door->clock) : 0,
	};
	if (request.kind == REGISTER_PROCESS)
		syscall_io_greet(door->syscall_io, pid);
	if (request.rank && request.rank <= MAX_RANK + 1)
		watcher_note_rank(door->watcher, pid, request.rank - 1);
	send_with_fds(connection, &reply, sizeof(reply), &door->shm_fd,
		      request.kind == REGISTER_PROCESS);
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

static void lower_stall_flag(int fd)
{
	for (int i = 0; i < DATAGRAMS_PER_TURN; i++) {
		if (recv(fd, &(char){ 0 }, 1, 0) < 0)
			return;
	}
}

static bool is_socket(const struct door *door, enum session_socket which, int fd)
{
	array_for_each (own, &door->sockets[which]) {
		if (*own == fd)
			return true;
	}
	return false;
}

void door_serve(struct door *door)
{
	struct epoll_event events[32];
	int count = epoll_wait(door->epoll_fd, events, COUNT_OF(events), 0);
	for (int i = 0; i < count; i++) {
		int fd = events[i].data.fd;
		if (is_socket(door, SOCKET_HANDSHAKES, fd))
			accept_some(door, fd);
		else if (is_socket(door, SOCKET_STALL_FLAG, fd))
			lower_stall_flag(fd);
		else
			answer_late(door, fd);
	}
}

/** A writer that was stopped until the end has yet to hear of the processes that gave up. */
static void count_last_requests(struct door *door)
{
	array_for_each (listener, &door->sockets[SOCKET_HANDSHAKES]) {
		for (int i = 0; i <= SOMAXCONN; i++) {
			AUTO_CLOSE int connection = accept4(*listener, NULL, NULL, SOCK_CLOEXEC);
			if (connection < 0)
				break;
			struct register_request request = { 0 };
			long size = recv(connection, &request, sizeof(request), MSG_DONTWAIT);
			if (has_given_up(&request, size) && may_enter(door, peer_of(connection)))
				door->shm->unanswered_processes++;
		}
	}
}

void door_close(struct door *door)
{
	socket_files_remove(door->name);
	count_last_requests(door);
	for (size_t which = 0; which < SESSION_SOCKET_COUNT; which++) {
		array_for_each (fd, &door->sockets[which])
			close(*fd);
		array_free(&door->sockets[which]);
	}
	array_for_each (connection, &door->connections)
		close(*connection);
	array_free(&door->connections);
	close(door->epoll_fd);
	munmap(door->shm, sizeof(*door->shm));
}
