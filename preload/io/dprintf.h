#pragma once

/** Call it once the hooks of stdio are in place. It does nothing if dprintf bypasses them. */
void dprintf_leave_to_hooks(void);
