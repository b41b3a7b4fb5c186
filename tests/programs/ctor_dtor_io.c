/*
 * I/O and threads before the tool's constructor, after its destructor, and in late TLS destructors.
 */
// build: -L. -lctor_dtor_io -Wl,-rpath,$ORIGIN
#include "check.h"

#include <limits.h>

void note_stage(char stage);
static pthread_key_t key;

// Sets the key again, so it also runs in the last round, after a tool's own key destructor.
static void key_end(void *value)
{
	long round = (long)value;
	note_stage('k');
	if (round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (void *)(round + 1));
}

static void *worker(void *arg)
{
	pthread_setspecific(key, (void *)1L);
	return arg;
}

static void at_end(void)
{
	note_stage('a');
}

int main(void)
{
	pthread_t t;
	note_stage('m');
	REQUIRE(atexit(at_end) == 0 && pthread_key_create(&key, key_end) == 0);
	REQUIRE(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
	return 0; // the library's destructor gives the verdict
}
