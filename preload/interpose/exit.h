/* Without the launcher, the first process itself waits at its end until the trace is complete. */
#pragma once

void exit_register_handlers(void);

/** Call it before ending the process through the function @p real. It need not return. */
void exit_before_call(const void *real, int status);
