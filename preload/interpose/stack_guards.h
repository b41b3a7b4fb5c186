/* Lets a signal reach a thread that has used up its stack. */
#pragma once

/**
 * Makes the memory below every stack writable, guard pages included. Only for a process that is
 * ending, and from one thread.
 */
void stack_guards_remove(void);
