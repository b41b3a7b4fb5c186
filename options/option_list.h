#pragma once

#include "base/util.h"

/** The values of a repeatable option. */
struct option_list {
	char **items;
	size_t count, capacity;
};
