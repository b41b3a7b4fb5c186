/* Keeps the merged tree of calling contexts within a limit, however many inputs there are. */
#pragma once

#include "base/id_map.h"
#include "merge/merge.h"

#define MAX_WHOLE_CONTEXTS 1500000

/** A word that tells twins apart; the region, line and parent; and a property's two strings. */
#define CONTEXT_KEY_WORDS 6

/** Call it for each context that may be new. */
void contexts_note(struct merge *merge, uint32_t context);
/** For a full tree. A stack frame that is new hangs below <truncated> in its innermost region. */
uint32_t contexts_add_cut(struct merge *merge, uint64_t key[static CONTEXT_KEY_WORDS]);
/** OTF2's unwind distance of a sample. @param previous NONE at the start of a location. */
uint32_t contexts_distance(const struct merge *merge, uint32_t previous, uint32_t context);
