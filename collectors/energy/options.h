#pragma once

#include "options/table.h"

extern struct energy_settings {
	bool enabled;
} energy_settings;
