/*
 * The parts of the page's data. Each writes one key, which the script of that name in page/ reads.
 */
#pragma once

#include "base/json_writer.h"
#include "report/analysis/core/run.h"
#include "report/output/html/timeline.h"

#define MOST_ROWS 10000

static inline bool is_on_page(const struct table *table)
{
	return table->count && !table->is_record && !table->skips_page;
}

/** Names a colour of page.css, or "function" for one that depends on the region's name. */
const char *colour_of(const struct region *region);

void json_timeline(struct json_writer *json, struct run *run, const struct timeline *timeline);
void json_matrix(struct json_writer *json, const struct run *run);
void json_flame(struct json_writer *json, const struct run *run);
void json_sources(struct json_writer *json, const struct run *run);
