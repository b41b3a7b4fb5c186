/* For programs that check themselves. Success is "ok NAME" and status 0. Include it first. */
#pragma once

#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PASS(name) PUT(1, "ok " name "\n")

/* The status of a program that the machine does not let try, as in Automake. */
#define SKIPPED 77

/* One open, write and close through the ordinary entry points. Async-signal-safe. */
static inline void touch(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
	REQUIRE(fd >= 0);
	REQUIRE(write(fd, "x", 1) == 1);
	REQUIRE(close(fd) == 0);
}

static inline void touch_null(void)
{
	touch("/dev/null");
}

static inline void *touch_in_thread(void *path)
{
	touch(path);
	return NULL;
}

static inline void in_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, routine, argument) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
}

/* Reaps a child. Gives -1 if a signal ended it. */
static inline int exit_code(pid_t pid)
{
	int status;
	REQUIRE(pid > 0 && waitpid(pid, &status, __WALL) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Touches the file three times: here, in a new thread and in a new process. */
static inline void touch_everywhere(char *path)
{
	touch(path);
	in_thread(touch_in_thread, path);
	pid_t child = fork();
	if (child == 0) {
		touch(path);
		_exit(0);
	}
	REQUIRE(exit_code(child) == 0);
}

static inline int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static inline int shell(const char *command)
{
	return system(command); // NOLINT(cert-env33-c): it is what is being tested
}
