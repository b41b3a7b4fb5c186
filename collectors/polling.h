/* For collectors that read single values at an interval, from the recording's start to its end. */
#pragma once

#include "collectors/collector.h"

struct polling {
	struct sink *sink;
	uint32_t location;
	uint64_t interval, end;
	uint64_t due;  /**< What the collector's read returns. */
	uint64_t time; /**< Of the round being taken. */
};

struct polling polling_start(const struct collector_context *context, const char *location_name,
			     uint64_t interval);
/** @return The metric of one member for a part of the machine. */
uint32_t polling_define(const struct polling *polling, uint32_t metric, enum metric_scope scope,
			int number);
/** @return Whether a round of values is to be written now. */
bool polling_begin_round(struct polling *polling, uint64_t now, bool is_last);
void polling_write(const struct polling *polling, uint32_t metric, union metric_value value);
