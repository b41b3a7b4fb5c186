#pragma once

#include "options/table.h"

extern struct syscalls_settings {
	string_list names;
} syscalls_settings;
