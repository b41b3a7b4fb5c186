#pragma once

#include "options/table.h"

extern bool energy_is_chosen;
