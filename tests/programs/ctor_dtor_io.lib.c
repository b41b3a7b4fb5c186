/* Library for ctor_dtor_io: the loader starts it before a preloaded tool and ends it after that
 * tool. */
#include "check.h"

static int journal;

void note_stage(char stage)
{
	touch_null();
	REQUIRE(write(journal, &stage, 1) == 1);
}

static void *note_in_thread(void *stage)
{
	note_stage(*(char *)stage);
	return NULL;
}

static void run_thread(char stage)
{
	pthread_t t;
	REQUIRE(pthread_create(&t, NULL, note_in_thread, &stage) == 0 &&
		pthread_join(t, NULL) == 0);
}

__attribute__((constructor)) static void begin(void)
{
	journal = open("ctor_dtor_io.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
	REQUIRE(journal >= 0 && unlink("ctor_dtor_io.dat") == 0);
	note_stage('c');
	run_thread('C');
}

__attribute__((destructor)) static void end(void)
{
	char seen[32] = { 0 };
	note_stage('d');
	run_thread('D');
	REQUIRE(pread(journal, seen, sizeof seen - 1, 0) > 0);
	REQUIRE(strcmp(seen, "cCmkkkkadD") == 0);
	PASS("ctor_dtor_io");
}
