/* What the ranks' writers had to say, told once for the whole job. */
#pragma once

#include "launcher/job/ranks.h"

/** Opens a rank's messages for appending, once its writer has ended. @return -1 if it cannot. */
int messages_await(const struct rank *rank);

/** Prints what the rank's trace holds, and its notes. */
void messages_print_summary(const struct rank *rank);
/** Prints each warning once with its ranks, and the errors of those that have no trace. */
void messages_print_warnings(const rank_list *ranks);
