#include "preload/namespaces.h"

#include <sched.h>

#include "preload/identity.h"
#include "preload/real.h"

DECLARE_REAL(setns);

EXPORT int setns(int fd, int type)
{
	if (!recording(DOMAIN_THREADS) || identity_current() != &self.own)
		return REAL(setns)(fd, type);
	/* A handler's records would have the new clock and the old offset. */
	uint64_t mask = signals_block();
	int result = REAL(setns)(fd, type);
	if (result == 0)
		identity_after_setns();
	signals_restore(mask);
	return result;
}

long setns_by_number(long number, int fd, int type)
{
	(void)number;
	return setns(fd, type);
}
