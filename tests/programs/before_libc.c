/* I/O and a thread before any constructor, libc's included. The start-up data stay in place. */
// trace: started.dat has 3 bytes written and 0 bytes read
#include "check.h"

#include <link.h>
#include <sys/auxv.h>

static void early(void)
{
	touch_null();
	in_thread(touch_in_thread, "/dev/null");
}

__attribute__((section(".preinit_array"), used)) static void (*const run_early)(void) = early;

int main(int argc, char **argv, char **environment)
{
	REQUIRE(argc == 1 && !argv[1] && environment == environ);
	while (*environment++)
		;
	const ElfW(auxv_t) *entry = (const void *)environment;
	while (entry->a_type != AT_NULL && entry->a_type != AT_RANDOM)
		entry++;
	REQUIRE(entry->a_un.a_val == getauxval(AT_RANDOM));
	REQUIRE(setenv("ADDED", "7", 1) == 0 && shell("exit $ADDED") == W_EXITCODE(7, 0));
	touch_everywhere("started.dat");
	PASS("before_libc");
	return 0;
}
