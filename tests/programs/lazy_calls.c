// Calls a function of libc through the PLT for a second.
// build: -O2 -Wl,-z,lazy
#include "check.h"

OWN_FRAME static void call_often(void)
{
	for (long end = cpu_time_us() + 1000000; cpu_time_us() < end;)
		for (int i = 0; i < 1000; i++)
			REQUIRE(fileno_unlocked(stdout) == 1);
}

int main(void)
{
	call_often();
	return 0;
}
