#pragma once

#include "options/table.h"

extern struct plugins_settings {
	string_list names;
	uint64_t timeout_ns;
} plugins_settings;
