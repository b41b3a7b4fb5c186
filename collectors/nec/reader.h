/* The writer's end of lo2s-nec-reader. Stop one with helper_end(). */
#pragma once

#include "collectors/helper.h"
#include "collectors/nec/protocol.h"

/** @return As helper_start(). */
char *reader_start(struct helper *reader, struct discovery *ret);
/** @return false if the process has died or hangs. It is then stopped. */
bool reader_ask(struct helper *reader, struct request request, struct reply *ret);
