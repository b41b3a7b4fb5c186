/* Follows a process into another time namespace, which shifts its clocks at once. */
#include <sched.h>

#include "preload/interpose/real.h"
#include "preload/runtime/start.h"
#include "preload/runtime/task.h"

DECLARE_REAL(setns);

EXPORT int setns(int fd, int type)
{
	if (!recording(DOMAIN_THREADS) || !task_owns_tls())
		return REAL(setns)(fd, type);
	/* A handler's records would have the new clock and the old offset. */
	BLOCK_SIGNALS;
	int result = REAL(setns)(fd, type);
	if (result == 0)
		task_after_setns();
	return result;
}
