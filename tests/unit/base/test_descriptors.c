#include "tests/unit/unit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/descriptors.h"

#define OPEN_COUNT 300
#define LOWERED_LIMIT 100
#define FIRST_CLOSED 20

static bool hide_close_range(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ COUNT_OF(filter), filter });
}

/** With a full table, of which most lies above the limit. */
static bool closes_exactly_those(void)
{
	int null = open("/dev/null", O_RDONLY);
	for (int fd = 0; fd < OPEN_COUNT; fd++)
		dup2(null, fd);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ LOWERED_LIMIT, LOWERED_LIMIT });
	close_descriptors_from(FIRST_CLOSED);
	for (int fd = 0; fd < OPEN_COUNT; fd++) {
		if ((fcntl(fd, F_GETFD) >= 0) != (fd < FIRST_CLOSED))
			return false;
	}
	return true;
}

static void descriptors_are_closed_on_new_and_old_kernels(void **state)
{
	for (int is_old = 0; is_old <= 1; is_old++) {
		pid_t child = fork();
		if (!child)
			_exit(is_old && !hide_close_range() ? 2 : !closes_exactly_those());
		int status;
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(descriptors_are_closed_on_new_and_old_kernels),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
