/* Supplies libdw with contents of sections that libelf cannot give it, or gives too slowly. */
#pragma once

#include "writer/symbols/elf_file.h"

/**
 * libelf lacks zstd before 0.189, and its zlib takes 40 ms for glibc's debug file where libdeflate
 * takes 18. What cannot be decompressed here is left to libelf.
 */
void sections_decompress(struct elf_file *file);

struct named_section {
	const char *name;
	struct cursor contents;
};

/** Opens a file of just these sections, whose contents are not copied. */
bool sections_make_file(struct elf_file *file, const struct named_section *sections, size_t count);
