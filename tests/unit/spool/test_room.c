/* Quotas need root and a file system that keeps them, so the system call has a stand-in. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/quota.h>

#include "base/memory.h"
#include "tests/unit/unit.h"
#include "writer/spool/room.h"

static struct dqblk quotas[2];

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
	va_list arguments;
	va_start(arguments, number);
	int fd = va_arg(arguments, int);
	unsigned command = va_arg(arguments, unsigned), id = va_arg(arguments, unsigned);
	struct dqblk *quota = va_arg(arguments, struct dqblk *);
	va_end(arguments);
	unsigned type = command & SUBCMDMASK;
	assert_true(fd >= 0);
	assert_int_equal(command >> SUBCMDSHIFT, Q_GETQUOTA);
	assert_int_equal(id, type == USRQUOTA ? geteuid() : getegid());
	*quota = quotas[type];
	errno = ESRCH;
	return quota->dqb_valid ? 0 : -1;
}

static void set_quota(int type, uint64_t soft_kib, uint64_t hard_kib, uint64_t used_bytes)
{
	quotas[type] = (struct dqblk){ .dqb_bsoftlimit = soft_kib,
				       .dqb_bhardlimit = hard_kib,
				       .dqb_curspace = used_bytes,
				       .dqb_valid = QIF_ALL };
}

static void test_room_is_the_least_of_free_space_and_quotas(void **state)
{
	FILE *file = tmpfile();
	int fd = fileno(file);
	assert_in_range(room_beside(fd), MIB, UINT64_MAX - 1);
	set_quota(USRQUOTA, 0, 0, 4096);
	assert_in_range(room_beside(fd), MIB, UINT64_MAX - 1);
	set_quota(USRQUOTA, 0, 200, 4096);
	assert_int_equal(room_beside(fd), 196 * 1024);
	set_quota(USRQUOTA, 100, 200, 4096);
	assert_int_equal(room_beside(fd), 96 * 1024);
	set_quota(GRPQUOTA, 50, 0, 1024);
	assert_int_equal(room_beside(fd), 49 * 1024);
	set_quota(USRQUOTA, 100, 200, 150 * 1024);
	assert_int_equal(room_beside(fd), 0);
	fclose(file);
}

static void test_ranks_on_a_local_disk_divide_it_by_no_more_than_the_cpus(void **state)
{
	int fd = memfd_create("spool", 0);
	unsetenv("OMPI_COMM_WORLD_SIZE");
	unsetenv("SLURM_STEP_NUM_TASKS");
	unsetenv("PMI_SIZE");
	assert_int_equal(room_sharers(fd), 1);
	setenv("PMI_SIZE", "100000", 1);
	assert_int_equal(room_sharers(fd), sysconf(_SC_NPROCESSORS_CONF));
	close(fd);

	/* Any type that is not known as local stands for one that all nodes share. */
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(room_sharers(ends[0]), 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_room_is_the_least_of_free_space_and_quotas),
		cmocka_unit_test(test_ranks_on_a_local_disk_divide_it_by_no_more_than_the_cpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
