/* --list-events. */
#pragma once

#include <stdbool.h>

/** Prints the names that this user can open, by trying each. */
bool event_print_list(void);
