/* The parameters of a C++ function that has no linkage name, as the demangler would write them. */
#pragma once

#include "writer/symbols/functions.h"

/** Such as "(double const*, long) const". Allocates. */
char *signature_of(struct function_set *set, struct unit *unit, Dwarf_Die *function,
		   unsigned depth);
