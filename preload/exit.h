/* Without the launcher, the first process itself waits at its end until the trace is complete. */
#pragma once

void exit_wait_for_trace(void);
