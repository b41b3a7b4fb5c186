/* Every way to start and end a thread. */
// trace: kinds.dat has 5 bytes written and 0 bytes read
#include "check.h"

#include <aio.h>
#include <semaphore.h>
#include <threads.h>

static sem_t done;

static void *exits(void *result)
{
	touch("kinds.dat");
	pthread_exit(result);
}

static void *posts(void *unused)
{
	touch("kinds.dat");
	sem_post(&done);
	return unused;
}

static int in_c11(void *unused)
{
	posts(unused);
	thrd_exit(0);
}

static void notified(union sigval value)
{
	posts(value.sival_ptr);
}

static void *spins(void *unused)
{
	// NOLINTNEXTLINE(cert-pos47-c): it is what is being tested
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		__asm__ volatile("");
	return unused;
}

int main(void)
{
	pthread_t thread;
	void *result;
	sem_init(&done, 0, 0);
	REQUIRE(pthread_create(&thread, NULL, exits, &done) == 0);
	REQUIRE(pthread_join(thread, &result) == 0 && result == &done);
	REQUIRE(pthread_create(&thread, NULL, spins, NULL) == 0 && pthread_cancel(thread) == 0);
	REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	REQUIRE(pthread_create(&thread, &attributes, posts, NULL) == 0 && sem_wait(&done) == 0);
	pthread_attr_setstacksize(&attributes, 1UL << 60);
	REQUIRE(pthread_create(&thread, &attributes, posts, NULL) == EAGAIN);

	thrd_t c11;
	REQUIRE(thrd_create(&c11, in_c11, NULL) == thrd_success &&
		thrd_detach(c11) == thrd_success);
	REQUIRE(sem_wait(&done) == 0);

	/* libc starts these threads itself. */
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified };
	timer_t timer;
	REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	REQUIRE(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL) == 0);
	REQUIRE(sem_wait(&done) == 0);
	static struct aiocb request;
	request = (struct aiocb){ open("/dev/null", O_WRONLY), .aio_buf = "abc", 3, event };
	REQUIRE(aio_write(&request) == 0 && sem_wait(&done) == 0 && aio_return(&request) == 3);
	PASS("thread_kinds");
	return 0;
}
