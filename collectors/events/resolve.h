/* From an event's name to its encodings, and --list-events. Not for several threads at once. */
#pragma once

#include <stdbool.h>

#include "collectors/events/event.h"

/** @return false after printing an error, which suggests the nearest name. @p ret is then empty. */
bool event_resolve(const char *name, struct event *ret);
/**
 * The same without printing, for the PMUs in @p pmu_folder.
 *
 * @return NULL, or the error, which the caller frees.
 */
char *event_resolve_in(const char *pmu_folder, const char *name, struct event *ret);
/**
 * Intel's topdown-* events since Ice Lake count only beside the event "slots".
 *
 * @return Whether @p event needs it; @p ret is then its PMU's slots, with the same modifiers.
 */
bool event_resolve_topdown_leader(const struct event *event, struct event *ret);

/** Prints the names that this user can open, by trying each. */
bool event_print_list(void);
