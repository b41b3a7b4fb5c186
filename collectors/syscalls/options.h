#pragma once

#include "options/table.h"

extern string_list chosen_syscalls;
