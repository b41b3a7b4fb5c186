/* Debug files from the debuginfod servers in DEBUGINFOD_URLS. No other code uses the network. */
#pragma once

/** Loads libdebuginfod if a server is named. @return NULL, or a cause and a remedy; allocated. */
char *debug_server_check(void);

/** Follows a successful check. Sets the library's time limits in the environment. */
void debug_server_set_limits(void);

/**
 * Any thread may call it. After one failure nothing more is asked, which bounds the wait.
 *
 * @return The allocated path of the file in the user's cache, or NULL.
 */
char *debug_server_fetch(const char *build_id);
/** The errno of that failure, or 0. A file that no server has is no failure. */
int debug_server_error(void);
