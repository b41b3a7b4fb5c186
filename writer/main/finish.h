/* The end of a run: closes the spool, converts it, and says where the trace is. */
#pragma once

#include "writer/main/event_loop.h"

/** @return false after printing an error. */
bool session_finish(struct session *session, const struct run_end *end);
