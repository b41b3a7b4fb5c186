/* The library's bitmap of descriptors, seen by another thread while it is being cleared. */
#include <sys/mman.h>

#include "preload/io/descriptors.c" // NOLINT(bugprone-suspicious-include): it needs no library
#include "tests/unit/unit.h"

#define STALE_FD (KNOWN_FD_LIMIT - 1)

struct library_state library;
THREAD_LOCAL struct thread_state self;

static void *last_page;
static volatile bool interrupted, trusted_meanwhile;

const struct task_ids *task_current_ids(void)
{
	return &self.own;
}

struct reservation record_reserve_slow(size_t size)
{
	return (struct reservation){ 0 };
}

/** Runs when the clearing has come to the page of STALE_FD. */
static void look_as_another_thread(int signal)
{
	sys(mprotect, last_page, 1, PROT_READ | PROT_WRITE);
	interrupted = true;
	trusted_meanwhile = descriptor_is_known(STALE_FD);
}

static void an_invalidated_descriptor_is_never_trusted(void **state)
{
	library.process = mmap(NULL, sizeof(*library.process), PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	self.epoch = EPOCH_INVALID;
	descriptor_set_known(STALE_FD, true);
	assert_true(descriptor_is_known(STALE_FD));
	descriptors_invalidate();

	uintptr_t word = (uintptr_t)&library.process->known_fds[STALE_FD / 64];
	last_page = (void *)(word & -(uintptr_t)getpagesize());
	assert_int_equal(mprotect(last_page, 1, PROT_READ), 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = look_as_another_thread }, NULL);
	descriptor_describe(STDERR_FILENO);
	assert_true(interrupted);
	assert_false(trusted_meanwhile);
	assert_false(descriptor_is_known(STALE_FD));

	descriptor_set_known(STALE_FD, true);
	assert_true(descriptor_is_known(STALE_FD));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_invalidated_descriptor_is_never_trusted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
