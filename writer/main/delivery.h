/* The end of a run: closes the spool, converts it, and says where the trace is. */
#pragma once

#include "writer/main/serve.h"

/** @return false after printing an error. */
bool session_deliver(struct session *session, const struct ending *ending);
