#include "collectors/syscalls/options.h"

struct syscalls_settings syscalls_settings;

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "Kernel events",
	  .name = "syscall", .letter = 's', OPTION(LIST, syscalls_settings.names),
	  .value_name = "NAME|NUMBER|all",
	  .help = "Record this system call as a region. Repeatable." },
};
/* clang-format on */

const struct option_group syscalls_options = { OPTION_ROWS(rows) };
