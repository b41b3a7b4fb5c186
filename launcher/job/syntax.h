/* Where the program begins among the words of Hydra's and srun's command lines. */
#pragma once

#include <stddef.h>

#include "launcher/job/launchers.h"

struct launcher_option {
	size_t words; /**< With its values. 0 if the word is no option. */
	enum {
		PLAIN_OPTION,
		END_OF_OPTIONS,
		PROGRAMS_IN_VALUE, /**< Its value names a file that lists the programs. */
		PROGRAMS_IN_FILE,  /**< Such a file stands in the program's place. */
		COPIES_PROGRAM,	   /**< The launcher sends the program's file to the nodes. */
	} role;
};

/** @param words Ends with NULL, and has at least one word. */
struct launcher_option read_launcher_option(enum launcher launcher, char *const *words);
