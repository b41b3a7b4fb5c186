/* The paths of a unit's source files. They live as long as the binary; NULL is unknown. */
#pragma once

#include "writer/symbols/unit.h"

/** Completes @p name, which may be NULL, with the folder in which the unit was built. */
const char *source_path(struct unit *unit, const char *name);
/** The file that an attribute of @p die names. Its origin may lie in another unit. */
const char *source_file_of_die(struct unit_set *set, Dwarf_Die *die, unsigned name);
const char *source_file_of_row(struct unit *unit, const struct line_row *row);
