/*
 * Where collectors put what they measure. Any thread may call these; everything is copied. Times
 * are on the run's clock, and on one location they must not fall. Ids count from 1.
 */
#pragma once

#include "common/metric.h"

struct sink;

/** A location for readings, such as "metrics for cpu 3". */
uint32_t sink_location(struct sink *sink, const char *name);
/** One serves any number of locations. @param count From 1 to MAX_METRIC_MEMBERS. */
uint32_t sink_metric(struct sink *sink, const struct metric_member *members, size_t count);
/** The same metric as one location measures it for a part of the machine. */
uint32_t sink_scoped_metric(struct sink *sink, uint32_t metric, uint32_t location,
			    enum metric_scope scope, uint32_t number);
/** @param count That of the metric's members. */
void sink_reading(struct sink *sink, uint32_t location, uint32_t metric, uint64_t time,
		  const union metric_value *values, size_t count);

/** The archive property LO2S::<name>. @param name Words in capitals, joined by "::". */
void sink_property(struct sink *sink, const char *name, const char *value);
/** A sentence for the summary. */
void sink_note(struct sink *sink, const char *format, ...) PRINTF_LIKE(2);
/** So many more events were lost. Give the cause and the remedy, the same words each time. */
void sink_loss(struct sink *sink, uint64_t count, const char *format, ...) PRINTF_LIKE(3);
