/* Keeps the program's descriptors and ours apart. */
#pragma once

/** Fills closed standard descriptors until the next exec, so that none of ours lands there. */
void descriptors_fill_standard(void);

/**
 * Lets go of all but standard error and @p keep, so that a pipe ends when the program closes it.
 * Standard input and output become /dev/null.
 *
 * @param keep Moves to @p place. All four then stay open across exec.
 */
void descriptors_keep_only(int keep, int place);

/** The lowest place for descriptors_keep_only(). */
#define FIRST_FREE_FD 3
