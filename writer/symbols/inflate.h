/* Unpacking compressed DWARF ahead of libdw, whose zlib takes nearly three times as long. */
#pragma once

#include "writer/symbols/elf_file.h"

/** The memory behind unpacked sections. All zeros is none. */
struct inflated {
	ARRAY(void *) buffers;
};

/** Leaves to libdw whatever it cannot unpack, which is everything without libdeflate. */
void inflate_debug_sections(struct inflated *inflated, const struct elf_file *file);
/** The sections are unusable afterwards. */
void inflated_free(struct inflated *inflated);
