#pragma once

#include "options/options.h"

extern struct energy_settings {
	bool enabled;
} energy_settings;
