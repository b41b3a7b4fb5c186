/* The contents of debug sections: unpacking them ahead of libdw, and handing it chosen ones. */
#pragma once

#include "writer/symbols/elf_file.h"

/** The memory behind unpacked sections. All zeros is none. */
struct inflated {
	ARRAY(void *) buffers;
};

/** libelf's zlib takes nearly three times as long as libdeflate, and before 0.189 it lacks zstd. */
void inflate_debug_sections(struct inflated *inflated, const struct elf_file *file);
/** The sections are unusable afterwards. */
void inflated_free(struct inflated *inflated);

struct named_section {
	const char *name;
	struct cursor contents;
};

/** Opens a file of just these sections, whose contents are not copied. */
bool sections_make_file(struct elf_file *file, const struct named_section *sections, size_t count);
