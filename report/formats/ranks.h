/* The table of ranks, as JSON. text.h has the text's section. */
#pragma once

#include "common/json_writer.h"
#include "report/analysis/ranks.h"

void json_ranks(struct json_writer *json, const struct rank_results *results);
