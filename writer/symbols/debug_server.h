/* Debug files from the debuginfod servers in DEBUGINFOD_URLS. No other code uses the network. */
#pragma once

#include "base/util.h"

/** Loads libdebuginfod if a server is named. @return NULL, or a cause and a remedy; allocated. */
char *debug_server_check(void);

struct debug_server;

/** Follows a successful check. Sets the library's time limits in the environment. */
struct debug_server *debug_server_create(void);
void debug_server_destroy(struct debug_server *server);

/**
 * Any thread may call it. After one failure nothing more is asked, which bounds the wait.
 *
 * @param server May be NULL.
 * @return The allocated path of the file in the user's cache, or NULL.
 */
char *debug_server_fetch(struct debug_server *server, const char *build_id);
/** The errno of that failure, or 0. A file that no server has is no failure. */
int debug_server_error(const struct debug_server *server);
