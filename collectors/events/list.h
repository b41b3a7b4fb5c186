/* --list-events. */
#pragma once

/** Prints the names that this user can open, by trying each. */
void event_print_list(void);
