#pragma once

#include "options/options.h"

extern struct syscalls_settings {
	string_list names;
} syscalls_settings;
