#include "work.h"

void plugin_work(void)
{
	BURN_MS(300);
}
