/* pthread_cancel works in a blocked read, runs cleanup, and is never acted on outside cancellation
 * points. */
// build: -fexceptions
#include "check.h"

#include <semaphore.h>

static int p[2], cleaned, reached;
static sem_t started;
static void count(void *arg)
{
	(void)arg;
	touch_null();
	cleaned++;
}
static void *idle(void *arg)
{
	return arg;
}

static void *reader(void *post)
{
	char c;
	pthread_cleanup_push(count, NULL);
	if (post)
		sem_post(&started);
	REQUIRE(read(p[0], &c, 1) == -2); // never returns
	pthread_cleanup_pop(0);
	return NULL;
}

static void *pending(void *other)
{
	pthread_cancel(pthread_self());
	// In glibc none of these is a cancellation point; a wrapper's own write or close would be
	// one.
	int fd = dup(p[0]);
	REQUIRE(fd >= 0 && dup2(p[0], fd) == fd);
	REQUIRE(pthread_create(other, NULL, idle, NULL) == 0);
	reached = 1;
	pthread_testcancel();
	return NULL;
}

int main(void)
{
	pthread_t t, other;
	void *res;
	REQUIRE(pipe(p) == 0 && sem_init(&started, 0, 0) == 0);
	for (int i = 0; i < 40; i++) {
		int blocked = i < 10; // the others are cancelled before their start routine begins
		REQUIRE(pthread_create(&t, NULL, reader, blocked ? &started : NULL) == 0);
		if (blocked) {
			sem_wait(&started);
			usleep(3000);
		}
		REQUIRE(pthread_cancel(t) == 0 && pthread_join(t, &res) == 0);
		REQUIRE(res == PTHREAD_CANCELED);
		REQUIRE(cleaned == i + 1);
	}
	REQUIRE(pthread_create(&t, NULL, pending, &other) == 0 && pthread_join(t, &res) == 0);
	REQUIRE(res == PTHREAD_CANCELED && reached);
	REQUIRE(pthread_join(other, NULL) == 0);
	PASS("cancel_read");
	return 0;
}
