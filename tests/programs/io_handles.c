/* Descriptors on their way through threads, processes and folders. Each case has its own files. */
#include "check.h"

#include <limits.h>
#include <sys/mman.h>

static void put(int fd, size_t size)
{
	static const char bytes[100];
	REQUIRE(write(fd, bytes, size) == (ssize_t)size);
}

static int create(const char *path)
{
	return open(path, O_WRONLY | O_CREAT, 0600);
}

static void *put_ten(void *fd)
{
	put(*(int *)fd, 10);
	return NULL;
}

/* One offset, whoever writes. */
static void sharing(const char *program)
{
	int fd = create("shared"), other = create("shared"), copy = dup(fd);
	put(fd, 10);
	put(other, 10);
	put(copy, 10);
	in_thread(put_ten, &fd);
	pid_t child = fork();
	if (child == 0) {
		put(fd, 10);
		_exit(0);
	}
	REQUIRE(exit_code(child) == 0);
	put(fd, 10);
	child = fork();
	if (child == 0) {
		dup2(fd, 1);
		execl(program, program, "child", NULL);
		_exit(1);
	}
	REQUIRE(exit_code(child) == 0);
	put(fd, 10);
}

static void redirect_in_vfork(const char *program)
{
	int kept = create("kept"), target = create("redirected");
	/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): as shells do */
	pid_t child = vfork();
	if (child == 0) {
		dup2(target, kept);
		dup2(kept, 1);
		close(target);
		execl(program, program, "child", NULL);
		_exit(1);
	}
	/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
	REQUIRE(exit_code(child) == 0);
	put(kept, 3);
	put(target, 4);
}

static void *churn(void *path)
{
	for (int i = 0; i < 300; i++)
		touch(path);
	return NULL;
}

static void reuse(void)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, churn, "left") == 0);
	churn("right");
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void places(void)
{
	touch("new\nline \xff");
	put(memfd_create("memory", 0), 5);
	int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
	printf("%s\n", fd < 0 ? "without O_TMPFILE" : "with O_TMPFILE");
	if (fd >= 0)
		put(fd, 6);
	char name[201] = { 0 };
	memset(name, 'd', 200);
	int top = open(".", O_RDONLY);
	for (int i = 0; i < 30; i++)
		REQUIRE(mkdir(name, 0700) == 0 && chdir(name) == 0);
	touch("deep");
	int bottom = open(".", O_RDONLY);
	REQUIRE(fchdir(top) == 0);
	put(openat(bottom, "../at", O_WRONLY | O_CREAT, 0600), 7);
	touch("back");
}

int main(int count, char **arguments)
{
	if (count > 1) {
		put(1, 10);
		return 0;
	}
	put(0, 2);
	sharing(arguments[0]);
	redirect_in_vfork(arguments[0]);
	reuse();
	places();
	return 0;
}
