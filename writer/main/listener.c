#include "writer/main/listener.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/epoll.h"
#include "base/log.h"
#include "collectors/perf/perf.h"

#define MAX_WAITING_CONNECTIONS 1024
#define FEWEST_DESCRIPTORS 32
/** A flood of connections must leave time for the writer's other inputs. */
#define ACCEPTS_PER_TURN 64
#define DATAGRAMS_PER_TURN 1024

/* The files through which a process in another network namespace reaches the writer's sockets. */

static void socket_files_remove(const char *session)
{
	for (enum session_socket which = 0; which < SESSION_SOCKET_COUNT; which++) {
		struct sockaddr_un address;
		socket_file_address(session, which, &address);
		unlink(address.sun_path);
	}
}

static bool is_stale(const struct sockaddr_un *address)
{
	struct stat file;
	if (lstat(address->sun_path, &file) != 0)
		return false;
	if (!S_ISSOCK(file.st_mode) || file.st_uid != geteuid())
		return false;
	/* No writer has a socket of this type, so a living one notices nothing. */
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int result = connect(probe, (const struct sockaddr *)address, sizeof(*address));
	return result != 0 && errno == ECONNREFUSED;
}

/** Removes those that this user's killed writers have left. */
static void socket_files_remove_stale(void)
{
	DIR *folder = opendir(SOCKET_FOLDER);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!starts_with(entry->d_name, SOCKET_FILE_PREFIX))
			continue;
		struct sockaddr_un address = { .sun_family = AF_UNIX };
		int length = snprintf(address.sun_path, sizeof(address.sun_path),
				      SOCKET_FOLDER "%s", entry->d_name);
		if ((size_t)length < sizeof(address.sun_path) && is_stale(&address))
			unlink(address.sun_path);
	}
	closedir(folder);
}

enum socket_place {
	PLACE_ABSTRACT,
	PLACE_FILE,
};

static bool bind_at(int fd, const char *name, enum session_socket which, enum socket_place place)
{
	struct sockaddr_un address;
	socklen_t size = place == PLACE_FILE ? socket_file_address(name, which, &address)
					     : socket_abstract_address(name, which, &address);
	if (bind(fd, (struct sockaddr *)&address, size) != 0)
		return false;
	/* As open as the abstract name, as the program may run as another user. */
	if (place == PLACE_FILE)
		chmod(address.sun_path, 0666);
	return true;
}

static bool open_socket(struct listener *listener, const char *name, enum session_socket which,
			enum socket_place place)
{
	int type = which == SOCKET_HANDSHAKES ? SOCK_SEQPACKET : SOCK_DGRAM;
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return false;
	bool is_open = bind_at(fd, name, which, place);
	uint32_t events = EPOLLIN;
	if (is_open && which == SOCKET_HANDSHAKES) {
		is_open = listen(fd, SOMAXCONN) == 0;
		/* Edge-triggered, or a connection that cannot be accepted would make us spin. */
		events |= EPOLLET;
	}
	if (is_open && epoll_watch(listener->epoll_fd, fd, events)) {
		array_append(&listener->sockets[which], fd);
		return true;
	}
	int error = errno;
	close(fd);
	errno = error;
	return false;
}

/** @return false if that for the handshakes cannot be opened. */
static bool open_sockets(struct listener *listener, const char *name, enum socket_place place)
{
	if (!open_socket(listener, name, SOCKET_HANDSHAKES, place))
		return false;
	open_socket(listener, name, SOCKET_STALL_FLAG, place);
	return true;
}

bool listener_open(struct listener *listener, const struct collector_context *context,
		   struct collection *collection, const struct shm_mapping *shared)
{
	*listener =
		(struct listener){ .context = context, .collection = collection, .shared = shared };
	/* A connection that cannot be accepted would leave its thread waiting. */
	size_t descriptors = resource_limit(RLIMIT_NOFILE).rlim_cur;
	if (descriptors < FEWEST_DESCRIPTORS)
		return log_fail("the writer needs %d descriptors; raise ulimit -Hn",
				FEWEST_DESCRIPTORS);
	listener->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	listener->opened_at = clock_read(CLOCK_BOOTTIME);
	listener->max_connections = min_u64(descriptors / 8 + 1, MAX_WAITING_CONNECTIONS);
	uint64_t unique;
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
		unique = clock_read(CLOCK_REALTIME);
	snprintf(listener->name, sizeof(listener->name), "lo2s/%016" PRIx64, unique);
	if (!open_sockets(listener, listener->name, PLACE_ABSTRACT))
		return log_fail("cannot create the writer's socket: %m; allow Unix sockets, and "
				"raise ulimit -n");
	if (!context->first_pid)
		return true;
	socket_files_remove_stale();
	open_sockets(listener, listener->name, PLACE_FILE);
	char alias[SESSION_NAME_SIZE];
	session_alias(context->first_pid, alias);
	open_sockets(listener, alias, PLACE_ABSTRACT);
	return true;
}

static struct ucred peer_of(int connection)
{
	struct ucred peer = { 0 };
	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/** A process of another user belongs to the run only by descent, as after -U or setuid. */
static bool may_register(const struct listener *listener, struct ucred peer)
{
	if (peer.pid <= 0)
		return false;
	struct perf_state *perf = collection_state(listener->collection, &perf_collector);
	if (peer.uid == geteuid() || perf_knows_process(perf, peer.pid))
		return true;
	/* The first process may have ended, and left its id to a stranger. */
	int first_pid = listener->context->first_pid;
	return process_descends_from(peer.pid, first_pid) &&
	       process_is_older(first_pid, clock_read(CLOCK_BOOTTIME) - listener->opened_at);
}

/** @return The sender's thread, or 0 if the request makes no sense. */
static int check_request(struct listener *listener, const struct register_request *request,
			 long size, int pid)
{
	if (size >= (long)sizeof(request->version) && request->version != HANDSHAKE_VERSION &&
	    !listener->warned_of_release) {
		listener->warned_of_release = true;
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

static void send_reply(const struct listener *listener, int connection,
		       const struct registration *thread)
{
	const struct collector_context *context = listener->context;
	bool is_process = thread->kind == REGISTER_PROCESS;
	struct register_reply reply = {
		.pid = thread->pid,
		.tid = thread->tid,
		.event_mode = thread->event_mode,
		.waits_at_exit =
			context->mode == MODE_PRELOADED && thread->pid == context->first_pid,
		.clock_offset =
			is_process ? process_clock_offset(thread->pid, context->clock->id) : 0,
	};
	send_with_fds(connection, &reply, sizeof(reply), &listener->shared->fd, is_process ? 1 : 0);
}

/** @return false if the request is still to come. */
static bool answer(struct listener *listener, int connection)
{
	struct register_request request = { 0 };
	int events[THREAD_EVENT_COUNT];
	long size = receive_with_fds(connection, &request, sizeof(request), events);
	if (size == -EAGAIN)
		return false;
	if (has_given_up(&request, size))
		listener->shared->shm->unanswered_processes++;
	struct ucred peer = peer_of(connection);
	int pid = peer.pid;
	int tid = check_request(listener, &request, size, pid);
	/*
	 * Another user's descriptors could be anything, and root can open the events itself. Those
	 * from another PID namespace would report that namespace's ids.
	 */
	bool has_events = tid && events[THREAD_EVENT_COUNT - 1] >= 0 && request.pid == pid &&
			  peer.uid == geteuid();
	for (size_t i = 0; !has_events && i < THREAD_EVENT_COUNT; i++)
		cleanup_close(&events[i]);
	if (!tid)
		return true;
	bool has_rank = request.rank && request.rank <= MAX_RANK + 1;
	struct registration thread = { .kind = request.kind,
				       .pid = pid,
				       .tid = tid,
				       .rank = has_rank ? (int)request.rank - 1 : NO_RANK,
				       .events = has_events ? events : NULL };
	collection_register(listener->collection, &thread);
	send_reply(listener, connection, &thread);
	return true;
}

static void close_connection(struct listener *listener, int *waiting)
{
	close(*waiting);
	listener->connections.count--;
	const int *end = listener->connections.items + listener->connections.count;
	memmove(waiting, waiting + 1, (size_t)(end - waiting) * sizeof(*waiting));
}

static void take_connection(struct listener *listener, int connection)
{
	bool is_done = !may_register(listener, peer_of(connection));
	if (!is_done)
		is_done = answer(listener, connection);
	if (is_done || !epoll_watch(listener->epoll_fd, connection, EPOLLIN)) {
		close(connection);
		return;
	}
	/* The library sends its request at once, so the one that has waited longest is not its. */
	if (listener->connections.count == listener->max_connections) {
		answer(listener, listener->connections.items[0]);
		close_connection(listener, listener->connections.items);
	}
	array_append(&listener->connections, connection);
}

static void accept_some(struct listener *listener, int socket_fd)
{
	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		int connection = accept4(socket_fd, NULL, NULL, SOCK_CLOEXEC);
		if (connection < 0)
			return;
		take_connection(listener, connection);
	}
	/* This has those that are left reported again. */
	struct epoll_event again = { .events = EPOLLIN | EPOLLET, .data.fd = socket_fd };
	epoll_ctl(listener->epoll_fd, EPOLL_CTL_MOD, socket_fd, &again);
}

/** The connection may have been closed since its event came. */
static void answer_late(struct listener *listener, int connection)
{
	array_for_each (waiting, &listener->connections) {
		if (*waiting == connection && answer(listener, connection)) {
			close_connection(listener, waiting);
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

void listener_handle_input(struct listener *listener)
{
	struct epoll_event events[32];
	int count = epoll_wait(listener->epoll_fd, events, COUNT_OF(events), 0);
	for (int i = 0; i < count; i++) {
		int fd = events[i].data.fd;
		if (id_list_has(&listener->sockets[SOCKET_HANDSHAKES], fd))
			accept_some(listener, fd);
		else if (id_list_has(&listener->sockets[SOCKET_STALL_FLAG], fd))
			lower_stall_flag(fd);
		else
			answer_late(listener, fd);
	}
}

/** A writer that was stopped until the end has yet to hear of the processes that gave up. */
static void count_last_requests(struct listener *listener)
{
	array_for_each (socket_fd, &listener->sockets[SOCKET_HANDSHAKES]) {
		for (int i = 0; i <= SOMAXCONN; i++) {
			AUTO_CLOSE int connection = accept4(*socket_fd, NULL, NULL, SOCK_CLOEXEC);
			if (connection < 0)
				break;
			struct register_request request = { 0 };
			long size = recv(connection, &request, sizeof(request), MSG_DONTWAIT);
			if (has_given_up(&request, size) &&
			    may_register(listener, peer_of(connection)))
				listener->shared->shm->unanswered_processes++;
		}
	}
}

void listener_close(struct listener *listener)
{
	socket_files_remove(listener->name);
	count_last_requests(listener);
	for (size_t which = 0; which < SESSION_SOCKET_COUNT; which++) {
		array_for_each (fd, &listener->sockets[which])
			close(*fd);
		array_free(&listener->sockets[which]);
	}
	array_for_each (connection, &listener->connections)
		close(*connection);
	array_free(&listener->connections);
	close(listener->epoll_fd);
}
