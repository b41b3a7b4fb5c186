#include "writer/symbols/sections.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif
#if HAVE_LIBZSTD
#include <zstd.h>
#endif

/* glibc defines it from 2.37. */
#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif
/* No zstd stream can expand by more, and zlib's limit is lower. */
#define MAX_RATIO 32768
#define MAX_MADE_SECTIONS 8

/* Versions of libdw differ in which of the two views they ask for. */
static bool replace_contents(Elf_Scn *section, struct cursor contents)
{
	Elf_Data *views[] = { elf_rawdata(section, NULL), elf_getdata(section, NULL) };
	if (!views[0] || !views[1])
		return false;
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		views[i]->d_buf = (void *)contents.bytes;
		views[i]->d_size = contents.size;
		views[i]->d_type = ELF_T_BYTE;
	}
	return true;
}

static bool decompress(const GElf_Chdr *format, struct cursor input, void *output)
{
#if HAVE_LIBZSTD
	if (format->ch_type == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(output, format->ch_size, input.bytes, input.size) ==
		       format->ch_size;
#endif
#if HAVE_LIBDEFLATE
	struct libdeflate_decompressor *zlib =
		format->ch_type == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor() : NULL;
	if (zlib) {
		enum libdeflate_result result = libdeflate_zlib_decompress(
			zlib, input.bytes, input.size, output, format->ch_size, NULL);
		libdeflate_free_decompressor(zlib);
		return result == LIBDEFLATE_SUCCESS;
	}
#endif
	(void)format, (void)input, (void)output;
	return false;
}

void sections_decompress(struct elf_file *file)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		GElf_Chdr format;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    !gelf_getchdr(section, &format) || format.ch_size / MAX_RATIO > header.sh_size)
			continue;
		struct cursor input = cursor_of(elf_rawdata(section, NULL));
		cursor_take(&input, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
		void *output = malloc(format.ch_size);
		array_append(&file->buffers, output);
		if (!output || !decompress(&format, input, output))
			continue;
		header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		if (replace_contents(section,
				     (struct cursor){ .bytes = output, .size = format.ch_size }))
			gelf_update_shdr(section, &header);
	}
}

/* The first section is empty and the second holds the names. The others' contents are replaced. */
struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2 + MAX_MADE_SECTIONS];
	char names[32 * MAX_MADE_SECTIONS];
};

bool sections_make_file(struct elf_file *file, const struct named_section *sections, size_t count)
{
	struct image image = { .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
							ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
					   .e_type = ET_DYN,
					   .e_version = EV_CURRENT,
					   .e_shoff = offsetof(struct image, sections),
					   .e_ehsize = sizeof(Elf64_Ehdr),
					   .e_shentsize = sizeof(Elf64_Shdr),
					   .e_shnum = (Elf64_Half)(2 + count),
					   .e_shstrndx = 1 } };
	image.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct image, names),
					  .sh_size = sizeof(image.names) };
	char *name = image.names + 1;
	for (size_t i = 0; i < count; i++) {
		image.sections[2 + i] = (Elf64_Shdr){ .sh_name = (Elf64_Word)(name - image.names),
						      .sh_type = SHT_PROGBITS,
						      .sh_size = 1 };
		name = stpcpy(name, sections[i].name) + 1;
	}
	bool is_made = elf_file_open_image(file, &image, sizeof(image));
	for (size_t i = 0; is_made && i < count; i++)
		is_made = replace_contents(elf_getscn(file->elf, 2 + i), sections[i].contents);
	return is_made;
}
