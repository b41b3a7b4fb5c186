/* Confines itself in the way named, then touches confined.dat three times in a child. */
#include "check.h"

#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

static const struct {
	const char *name;
	int flags;
} namespaces[] = {
	{ "user", 0 },		 { "pid", CLONE_NEWPID },   { "mount", CLONE_NEWNS },
	{ "net", CLONE_NEWNET }, { "time", CLONE_NEWTIME }, { "chroot", 0 },
};

static void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	if (write(fd, text, strlen(text)) < 0)
		exit(SKIPPED);
	close(fd);
}

static void enter(int flags)
{
	char users[32], groups[32];
	snprintf(users, sizeof(users), "0 %u 1", geteuid());
	snprintf(groups, sizeof(groups), "0 %u 1", getegid());
	/* The kernel refuses this to a process with a second thread. */
	if (unshare(CLONE_NEWUSER | flags) != 0) {
		REQUIRE(errno != EINVAL || flags == CLONE_NEWTIME);
		exit(SKIPPED);
	}
	put("/proc/self/setgroups", "deny");
	put("/proc/self/uid_map", users);
	put("/proc/self/gid_map", groups);
	if (flags == CLONE_NEWTIME)
		put("/proc/self/timens_offsets", "monotonic 100000 0");
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (size_t i = 0; i < sizeof(namespaces) / sizeof(*namespaces); i++) {
		if (!strcmp(argv[1], namespaces[i].name))
			enter(namespaces[i].flags);
	}
	if (!strcmp(argv[1], "chroot"))
		REQUIRE(chroot(".") == 0 && chdir("/") == 0);
	if (!strcmp(argv[1], "undumpable"))
		REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_GET_DUMPABLE) == 0);
#ifdef __x86_64__
	if (!strcmp(argv[1], "no-tsc"))
		REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
#endif
	if (!strcmp(argv[1], "nobody")) {
		REQUIRE(chmod(".", 0777) == 0);
		REQUIRE(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
	}
	pid_t child = fork();
	if (child == 0) {
		REQUIRE((getpid() == 1) == !strcmp(argv[1], "pid"));
		touch_everywhere("confined.dat");
		REQUIRE(wait(NULL) == -1 && errno == ECHILD);
		exit(0);
	}
	return exit_code(child);
}
