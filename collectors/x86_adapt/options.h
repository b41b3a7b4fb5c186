#pragma once

#include "options/table.h"

extern struct x86_adapt_settings {
	string_list knobs;
} x86_adapt_settings;
