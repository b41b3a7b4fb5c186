/* Without the launcher, the first process itself waits at its end until the trace is complete. */
#pragma once

void exit_wait_for_trace(void);

/** Call before ending the process through the function @p next. Need not return. */
void exit_through(const void *next, int status);
