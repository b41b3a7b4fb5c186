/* What a metric's members are, whoever measures them. */
#pragma once

#include "base/util.h"

/** OTF2 takes no more in one metric. */
#define MAX_METRIC_MEMBERS 255

/* The spool stores the values of these enums. */

/** As in OTF2: what a value is, and which span of time it belongs to. */
enum metric_mode {
	METRIC_ACCUMULATED_START,
	METRIC_ACCUMULATED_POINT,
	METRIC_ACCUMULATED_LAST,
	METRIC_ACCUMULATED_NEXT,
	METRIC_ABSOLUTE_POINT,
	METRIC_ABSOLUTE_LAST,
	METRIC_ABSOLUTE_NEXT,
	METRIC_RELATIVE_POINT,
	METRIC_RELATIVE_LAST,
	METRIC_RELATIVE_NEXT,
	METRIC_MODE_COUNT,
};

enum metric_type {
	METRIC_UNSIGNED,
	METRIC_SIGNED,
	METRIC_DOUBLE,
	METRIC_TYPE_COUNT,
};

/** The part of the machine that a metric measures. */
enum metric_scope {
	METRIC_OF_MACHINE,
	METRIC_OF_PACKAGE,
	METRIC_OF_CORE, /**< Named by the number of one of its CPUs. */
	METRIC_OF_CPU,
};

struct metric_member {
	const char *name, *unit, *description; /**< The last two may be NULL. */
	enum metric_mode mode;
	enum metric_type type;
	int exponent; /**< A value counts in units times 10 to this power. */
	bool binary;  /**< Or 2 to it. */
};

union metric_value {
	uint64_t count;
	int64_t integer;
	double real;
};
