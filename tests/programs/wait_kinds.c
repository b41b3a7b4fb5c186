// Each thread waits in another way, until the main thread has had a line of input.
// "short" instead makes many waits that are each too short to be seen for sure.
#include "work.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tokens;
static int pipe_ends[2], sockets[2];
static pthread_t first;
static pid_t child;

/* The aligned array makes each frame need its frame pointer. */
#define WAITER(name, ...)                                                                          \
	OWN_FRAME static void *name(void *unused)                                                  \
	{                                                                                          \
		_Alignas(64) volatile char room[200] = { 0 };                                      \
		__VA_ARGS__;                                                                       \
		return room[0] ? NULL : unused;                                                    \
	}

// clang-format off
WAITER(on_mutex, pthread_mutex_lock(&held)) // mark: on_mutex
WAITER(on_rwlock, pthread_rwlock_rdlock(&written)) // mark: on_rwlock
WAITER(on_condition, pthread_mutex_lock(&guard); pthread_cond_wait(&news, &guard)) // mark: on_condition
WAITER(on_semaphore, sem_wait(&tokens)) // mark: on_semaphore
WAITER(on_barrier, pthread_barrier_wait(&meeting)) // mark: on_barrier
WAITER(on_join, pthread_join(first, NULL)) // mark: on_join
WAITER(on_sleep, sleep(1000)) // mark: on_sleep
WAITER(on_empty_poll, poll(NULL, 0, 1000000)) // mark: on_empty_poll
WAITER(on_child, waitpid(child, NULL, 0)) // mark: on_child
WAITER(on_pipe, REQUIRE(read(pipe_ends[0], &unused, 1) >= 0)) // mark: on_pipe
WAITER(on_socket, recv(sockets[0], &unused, 1, 0)) // mark: on_socket
WAITER(on_poll, poll(&(struct pollfd){ sockets[0], POLLIN, 0 }, 1, -1)) // mark: on_poll
WAITER(on_epoll, epoll_wait(*(int *)unused, &(struct epoll_event){ 0 }, 1, -1)) // mark: on_epoll
// clang-format on

static void *(*const waiters[])(void *) = { on_mutex,	on_rwlock, on_condition, on_semaphore,
					    on_barrier, on_join,   on_sleep,	 on_empty_poll,
					    on_child,	on_pipe,   on_socket,	 on_poll,
					    on_epoll };
static int epoll_fd;

OWN_FRAME static void *start(void *number)
{
	return waiters[(long)number](&epoll_fd);
}

OWN_FRAME static void wait_briefly(void)
{
	for (int i = 0; i < 300; i++) {
		usleep(1000); // mark: one
		usleep(3000); // mark: three
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] == 's') {
		wait_briefly();
		return 0;
	}
	REQUIRE(!pipe(pipe_ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	child = fork();
	if (!child)
		pause();
	epoll_fd = epoll_create1(0);
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, sockets[0], &(struct epoll_event){ .events = EPOLLIN });
	pthread_mutex_lock(&held);
	pthread_rwlock_wrlock(&written);
	pthread_barrier_init(&meeting, NULL, 2);
	sem_init(&tokens, 0, 0);
	for (size_t i = 0; i < sizeof(waiters) / sizeof(*waiters); i++)
		pthread_create(i ? &(pthread_t){ 0 } : &first, NULL, start, (void *)i);
	PUT(1, "ready\n");
	poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, -1); // mark: holder
	kill(child, SIGKILL);
	_exit(0);
}
