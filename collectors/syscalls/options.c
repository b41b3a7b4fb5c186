#include "collectors/syscalls/options.h"

string_list chosen_syscalls;

/* clang-format off */
const struct option_row syscalls_options[] = {
	{ .section = "Kernel events",
	  .name = "syscall", .letter = 's', OPTION(LIST, chosen_syscalls),
	  .value_name = "NAME|NUMBER|all",
	  .help = "Record this system call as a region. Repeatable." },
	{ 0 },
};
