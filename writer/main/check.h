/* --check: what this machine and this user can record. */
#pragma once

#include "options/options.h"

void check_print(const struct options *options);
