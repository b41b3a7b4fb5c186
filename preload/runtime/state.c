#include "preload/runtime/state.h"

#include <sys/resource.h>

/*
 * A seccomp filter cannot be read back, so the next program needs a mark. RLIMIT_LOCKS is inherited
 * in the same way, means nothing to Linux, and is read by a call that glibc makes at every start.
 */
#define PASSIVE_MARK 0x6c6f3273

struct library_state library = { .domains = DOMAINS_UNDECIDED };
THREAD_LOCAL struct thread_state self = { .epoch = EPOCH_INVALID };

void library_turn_passive(void)
{
	library.domains = 0;
	if (atomic_exchange(&library.passive, true) || !library.shm)
		return;
	library.shm->passive_processes++;
	library.process->epoch = UINT32_MAX;
}

void library_turn_passive_across_exec(void)
{
	struct rlimit limit = { 0 };
	sys(prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
	limit.rlim_cur = PASSIVE_MARK;
	sys(prlimit64, 0, RLIMIT_LOCKS, &limit, NULL);
	library_turn_passive();
}

bool library_inherits_passive(void)
{
	struct rlimit limit = { 0 };
	sys(prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
	return limit.rlim_cur == PASSIVE_MARK;
}
