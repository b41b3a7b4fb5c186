/* Reads one location's file, a batch of events at a time. */
#pragma once

#include "otf2/batch.h"

/** Start with the batch's trace, selection and location set. */
struct location_reader {
	struct batch batch;
	OTF2_EvtReader *file; /**< NULL while it is closed. */
	uint64_t position, most_records;
	char *error; /**< Not printed yet, as the batch may never be needed. */
};

/** Fills the empty batch. It stays empty only at the end, or with an error. */
void location_reader_refill(struct location_reader *reader, uint64_t records);
/** Frees the descriptor and the buffer. The next refill opens the file again. */
void location_reader_close_file(struct location_reader *reader);
void location_reader_deinit(struct location_reader *reader);
