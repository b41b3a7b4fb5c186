/* What lo2s-report was asked for, and the formats that answer. */
#pragma once

#include "otf2/stream.h"

struct request {
	struct trace *trace;
	struct trace *baseline; /**< NULL without one. */
	struct selection selection;
	const char *output_name; /**< NULL for standard output. */
	FILE *output;		 /**< NULL for a format that writes a folder. */
};

/* Each returns false after printing an error. The caller checks the output for failed writes. */
bool write_text(const struct request *request);
bool write_json(const struct request *request);
bool write_folded(const struct request *request);
bool write_html(const struct request *request);
bool write_perfetto(const struct request *request);
bool write_otf2_regions(const struct request *request);
