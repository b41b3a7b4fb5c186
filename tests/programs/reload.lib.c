/* Built once for each name. */
#include "check.h"

#ifndef NAME
#define NAME unnamed
#endif

static OWN_FRAME void NAME(void)
{
	BURN_MS(40);
	touch(QUOTE_VALUE(NAME));
}

void run(void)
{
	NAME();
}
