/* The parameters of a C++ function that has no linkage name, as the demangler would write them. */
#pragma once

#include "writer/symbols/unit.h"

struct signature_part {
	const char *text; /**< NULL where the qualified name of the type belongs. */
	Dwarf_Die type;
};
typedef ARRAY(struct signature_part) signature_parts;

/** Appends the parts of a text such as "(Grid const*, long) const". */
void signature_read(signature_parts *signature, Dwarf_Die *function);
