/* Which file a program's name stands for. The caller frees the results. */
#pragma once

#include "base/memory.h"

/** As execvp() searches. @param folders Like PATH, or NULL. @return NULL if there is none. */
char *find_program(const char *name, const char *folders);

/** As MPI launchers search, which also look into the working folder. @return NULL likewise. */
char *find_rank_program(const char *name);
