/* Accelerators: the calls of their runtimes, and the activities on their streams. */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/core/event_writer.h"

/** Writes a whole location of the kind IS_STREAM. It has no root, so an idle device shows nothing.
 */
void write_substream(struct event_writer *writer, const struct writer *substream,
		     struct archive *archive);
