/* Cells in the run's measure, which is a time or the count of a sampled event. */
#pragma once

#include "report/analysis/profile/profile.h"

struct value as_amount(const struct run *run, uint64_t amount);
/** For the text, where a large count must stay narrow. */
struct value as_short_amount(const struct run *run, uint64_t amount);
/** For a count, JSON has @p time_key as null. @param heading NULL keeps it off the page. */
void row_amount(struct row *row, const char *time_key, const char *count_key, const char *heading,
		uint64_t amount);
/** The two figures that open a row of the text: the amount without waiting, and its share. */
void row_work(struct row *row, uint64_t work);
/** All figures of a line, an instruction or a call path. */
void row_weight(struct row *row, struct weight weight, uint64_t waiting);

/** A title for the page, with the measure if that is no time. */
const char *title_with_measure(struct run *run, const char *title);
