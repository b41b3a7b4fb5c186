/* Makes known system calls in a thread, in a child and in itself. With an argument, many more. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int file;

static void *call(void *count)
{
	for (long i = 0; i < (long)count; i++) {
		syscall(SYS_getpgid, 0);
		fsync(file);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		printf("%d\n", getpid());
		fflush(stdout);
		getchar();
		for (long left = strtol(argv[1], NULL, 10); left; left--)
			syscall(SYS_getpgid, 0);
		return 0;
	}
	file = open("data", O_WRONLY | O_CREAT, 0644);
	pthread_t thread;
	pthread_create(&thread, NULL, call, (void *)3);
	pthread_join(thread, NULL);
	if (!fork()) {
		call((void *)5);
		_exit(0);
	}
	wait(NULL);
	call((void *)2);
	fsync(-1);
	return 0;
}
