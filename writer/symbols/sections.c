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
/* No stream can expand by more. */
#define MAX_ZLIB_RATIO 1032
#define MAX_ZSTD_RATIO 32768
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

static bool can_unpack(const GElf_Chdr *packing, uint64_t packed_size)
{
	if (packing->ch_type == ELFCOMPRESS_ZSTD)
		return HAVE_LIBZSTD && packing->ch_size / MAX_ZSTD_RATIO <= packed_size;
	return HAVE_LIBDEFLATE && packing->ch_type == ELFCOMPRESS_ZLIB &&
	       packing->ch_size / MAX_ZLIB_RATIO <= packed_size;
}

static bool unpack(const GElf_Chdr *packing, struct cursor packed, void *buffer)
{
	bool is_whole = false;
#if HAVE_LIBZSTD
	if (packing->ch_type == ELFCOMPRESS_ZSTD)
		is_whole = ZSTD_decompress(buffer, packing->ch_size, packed.bytes, packed.size) ==
			   packing->ch_size;
#endif
#if HAVE_LIBDEFLATE
	if (packing->ch_type == ELFCOMPRESS_ZLIB) {
		struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
		is_whole = decompressor && libdeflate_zlib_decompress(
						   decompressor, packed.bytes, packed.size, buffer,
						   packing->ch_size, NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(decompressor);
	}
#endif
	(void)packing, (void)packed, (void)buffer;
	return is_whole;
}

/* @return The buffer that now backs the section, or NULL. */
static void *inflate_section(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
	    !(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &packing) ||
	    !can_unpack(&packing, header.sh_size))
		return NULL;
	const Elf_Data *data = elf_rawdata(section, NULL);
	if (!data)
		return NULL;
	struct cursor packed = { data->d_buf, data->d_size };
	cursor_take(&packed, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
	void *buffer = malloc(packing.ch_size);
	if (!buffer || !unpack(&packing, packed, buffer) ||
	    !replace_contents(section, (struct cursor){ buffer, packing.ch_size })) {
		free(buffer);
		return NULL;
	}
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return buffer;
}

void inflate_debug_sections(struct inflated *inflated, const struct elf_file *file)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		void *buffer = inflate_section(file->elf, section);
		if (buffer)
			array_append(&inflated->buffers, buffer);
	}
}

void inflated_free(struct inflated *inflated)
{
	array_for_each (buffer, &inflated->buffers)
		free(*buffer);
	array_free(&inflated->buffers);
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
