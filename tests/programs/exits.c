/* Ends by the function named, with status 5, while other threads hold locks or lie in wait. */
// build: -Wl,--no-as-needed -lexits
#include "check.h"

#include <semaphore.h>

static sem_t ready;

static void *hold_input(void *unused)
{
	int ends[2];
	char line[8];
	REQUIRE(pipe(ends) == 0);
	FILE *input = fdopen(ends[0], "r");
	/* From glibc 2.38 on, exit would wait for the stream's lock, with or without a tracer. */
#if __GLIBC_PREREQ(2, 38)
	sem_post(&ready);
	pause();
#endif
	flockfile(input);
	sem_post(&ready);
	REQUIRE(!fgets(line, sizeof(line), input) && !"fgets returned");
	return unused;
}

static void *print(void *unused)
{
	FILE *output = fopen("/dev/null", "w");
	sem_post(&ready);
	while (fputs("more\n", output) >= 0)
		usleep(10);
	return unused;
}

/* The anchor file appears only after the program's end, so no thread can live to see it. */
static void *watch_for_afterlife(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	sem_post(&ready);
	while (access("trace/traces.otf2", F_OK) != 0)
		REQUIRE(usleep(10) == 0);
	REQUIRE(!"a thread has outlived the exit");
	return unused;
}

static void *end(void *how)
{
	if (!strcmp(how, "exit"))
		exit(5);
	if (!strcmp(how, "_exit"))
		_exit(5);
	if (!strcmp(how, "_Exit"))
		_Exit(5);
	if (!strcmp(how, "quick_exit"))
		quick_exit(5);
	syscall(SYS_exit_group, 5);
	return NULL;
}

int main(int argc, char **argv)
{
	void *(*const routines[])(void *) = { hold_input, print, watch_for_afterlife };
	sem_init(&ready, 0, 0);
	for (size_t i = 0; i < sizeof(routines) / sizeof(*routines); i++) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, NULL, routines[i], NULL) == 0);
		sem_wait(&ready);
	}
	printf("buffered\n");
	if (argc > 2)
		in_thread(end, argv[1]);
	end(argv[1]);
	return 1;
}
