#include "tests/unit/unit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/procfs.h"
#include "base/syscall.h"

static void files_are_read_whole(void **state)
{
	AUTO_CLOSE int fd = memfd_create("text", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	assert_int_equal(read_number(path, 7), 7);
	assert_int_equal(dprintf(fd, "-12 %0*d", 99996, 0), 100000);
	AUTO_FREE char *text = read_text("%s", path);
	assert_int_equal(strlen(text), 100000);
	assert_int_equal(read_number(path, 7), -12);
	assert_null(read_text("/proc/self/%s", "absent"));
	assert_int_equal(errno, ENOENT);
}

static void a_name_cannot_fake_the_status(void **state)
{
	const char *name = "a) Z 1 (\n) b";
	prctl(PR_SET_NAME, name);
	struct task_status status;
	assert_true(task_status_read(getpid(), (int)sys(gettid), &status));
	assert_string_equal(status.name, name);
	assert_true(status.state == 'R' && !status.exiting);
	assert_int_equal(status.parent_pid, getppid());
}

static void a_child_runs_ends_and_vanishes(void **state)
{
	pid_t child = fork();
	if (!child)
		_exit(pause());
	assert_true(process_runs(child));
	assert_true(process_descends_from(child, getpid()));
	assert_false(process_descends_from(getpid(), child));
	assert_true(process_is_older(child, 0));
	assert_false(process_is_older(child, 3600 * NS_PER_S));
	id_list children = { 0 };
	task_list_children(getpid(), (int)sys(gettid), &children);
	assert_true(children.count == 1 && children.items[0] == child);
	array_free(&children);

	kill(child, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	struct task_status status;
	assert_true(task_status_read(child, child, &status) && status.exiting);
	assert_int_equal(status.wait_status, SIGKILL);
	assert_true(task_exists(child, child) && !process_runs(child));

	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_false(task_exists(child, child) || task_status_read(child, child, &status));
}

static void *look_for_itself(void *found)
{
	*(bool *)found = task_outer_id(getpid(), (int)sys(gettid)) == (int)sys(gettid) &&
			 task_exists(getpid(), (int)sys(gettid)) &&
			 !task_exists((int)sys(gettid), (int)sys(gettid));
	return NULL;
}

static void threads_are_found_in_their_process(void **state)
{
	pthread_t thread;
	bool found = false;
	assert_int_equal(pthread_create(&thread, NULL, look_for_itself, &found), 0);
	pthread_join(thread, NULL);
	assert_true(found);
	assert_int_equal(task_outer_id(getpid(), -1), 0);
}

static void cpu_lists_have_ranges_and_gaps(void **state)
{
	id_list cpus = list_cpus("0-2,8,254-255\n");
	assert_int_equal(cpus.count, 6);
	assert_memory_equal(cpus.items, ((int[]){ 0, 1, 2, 8, 254, 255 }), 6 * sizeof(int));
	array_free(&cpus);
	cpus = list_online_cpus();
	assert_int_equal(cpus.count, sysconf(_SC_NPROCESSORS_ONLN));
	array_free(&cpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_read_whole),
		cmocka_unit_test(a_name_cannot_fake_the_status),
		cmocka_unit_test(a_child_runs_ends_and_vanishes),
		cmocka_unit_test(threads_are_found_in_their_process),
		cmocka_unit_test(cpu_lists_have_ranges_and_gaps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
