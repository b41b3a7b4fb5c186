/*
 * OTF2 searches all locations of a reader whenever it opens the file of one. The locations are
 * therefore dealt out to many readers of the same archive. Private to this folder.
 */
#pragma once

#include "otf2/references.h"

/** The first shard takes the reader of the definitions. @return false if OTF2 fails. */
bool shards_open(struct trace *trace);
struct shard *shard_of(const struct trace *trace, uint32_t location);
void shards_close(struct references *references);
