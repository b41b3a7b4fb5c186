/* Every way to start a process; each child writes one byte. */
// trace: kinds.dat has 11 bytes written and 0 bytes read
#include "check.h"

#include <sched.h>
#include <spawn.h>

static int child(void *unused)
{
	(void)unused;
	touch("kinds.dat");
	return 7;
}

static void expect_fork(pid_t pid)
{
	if (pid == 0)
		_exit(child(NULL));
	REQUIRE(exit_code(pid) == 7);
}

static void expect_clone(int flags)
{
	static _Alignas(16) char stack[64 << 10];
	REQUIRE(exit_code(clone(child, stack + sizeof(stack), flags, NULL)) == 7);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return child(NULL);
	touch_null();
	expect_fork(fork());
	expect_fork(_Fork());
	expect_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
	expect_clone(SIGCHLD);
	expect_clone(0);
	expect_clone(CLONE_VM | CLONE_VFORK | SIGCHLD);

	char *arguments[] = { argv[0], "child", NULL };
	pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (pid == 0) {
		execv(argv[0], arguments);
		_exit(1);
	}
	REQUIRE(exit_code(pid) == 7);
	REQUIRE(posix_spawn(&pid, argv[0], NULL, NULL, arguments, environ) == 0);
	REQUIRE(exit_code(pid) == 7);
	REQUIRE(posix_spawnp(&pid, argv[0], NULL, NULL, arguments, environ) == 0);
	REQUIRE(exit_code(pid) == 7);
	REQUIRE(posix_spawnp(&pid, "no such program", NULL, NULL, arguments, environ) == ENOENT);

	REQUIRE(setenv("SELF", argv[0], 1) == 0);
	REQUIRE(shell("\"$SELF\" child") == W_EXITCODE(7, 0));
	FILE *output = popen("\"$SELF\" child; echo $?", "r"); // NOLINT(cert-env33-c)
	REQUIRE(output && getc(output) == '7' && pclose(output) == 0);
	REQUIRE(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
	PASS("process_kinds");
	return 0;
}
