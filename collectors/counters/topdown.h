/* Intel's topdown-* events since Ice Lake, which count only beside the event "slots". */
#pragma once

#include "collectors/events/resolve.h"

/** @return Whether @p event needs it; @p ret is then its PMU's slots, with the same modifiers. */
bool topdown_resolve_leader(const struct event *event, struct event *ret);
