/* What lo2s-report was asked for, and the formats that answer. */
#pragma once

#include "report/analysis/analyses.h"

struct request {
	struct trace *trace;
	struct trace *baseline; /**< NULL without one. */
	struct selection selection;
	bool shows_libraries;
	const char *output_name; /**< NULL for standard output. */
	FILE *output;		 /**< NULL for a format that writes a folder. */
};

/** Analyses the trace and its baseline. Otherwise as run_analyse(). */
struct run *analyse_request(const struct request *request, const struct observer *observer);

/* The caller checks the output for failed writes. */
void print_text(FILE *output, const struct run *run);
void print_json(FILE *output, const struct run *run);
void print_folded(FILE *output, const struct run *run);

/* These read the events themselves. Each returns false after printing an error. */
bool write_html(const struct request *request);
bool write_perfetto(const struct request *request);
bool write_otf2_regions(const struct request *request);
