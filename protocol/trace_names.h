/* The names under which -X records energy, and by which the report knows what contains what. */
#pragma once

#define PACKAGE_ENERGY "package energy"
#define DRAM_ENERGY "DRAM energy"
#define ENERGY_UNIT "J"
