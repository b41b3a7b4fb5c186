/* Threads that decode the locations' next batches before they are needed. Private to this folder.
 */
#pragma once

#include "otf2/location_reader.h"

/** Between decoders_ask() and decoders_await(), only this file may touch it. */
struct decoding {
	struct location_reader reader;
	uint64_t records;
	bool keeps_file_open;

	enum {
		DECODING_DONE,
		DECODING_ASKED,
		DECODING_BEGUN
	} state;
	struct decoding *previous, *next; /**< In the queue. */
};

struct decoders;

/** Without threads, each batch is decoded when it is awaited. */
struct decoders *decoders_start(size_t threads);
void decoders_ask(struct decoders *decoders, struct decoding *decoding);
/** The caller decodes batches itself rather than wait. */
void decoders_await(struct decoders *decoders, struct decoding *decoding);
/** Drops what has not been begun. */
void decoders_stop(struct decoders *decoders);
