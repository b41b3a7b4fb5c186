#include "writer/symbols/inflate.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>

/* No deflate stream can expand by more. */
#define MAX_RATIO 1032

/* @return The buffer that now backs the section, or NULL. */
static void *inflate_section(struct libdeflate_decompressor *decompressor, Elf *elf,
			     Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
	    !(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &packing) ||
	    packing.ch_type != ELFCOMPRESS_ZLIB || packing.ch_size / MAX_RATIO > header.sh_size)
		return NULL;
	/* Versions of libdw differ in which of the two they ask for. */
	Elf_Data *views[] = { elf_rawdata(section, NULL), elf_getdata(section, NULL) };
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (!views[0] || !views[1] || views[0]->d_size < skipped)
		return NULL;
	void *buffer = malloc(packing.ch_size);
	if (!buffer ||
	    libdeflate_zlib_decompress(decompressor, (const char *)views[0]->d_buf + skipped,
				       views[0]->d_size - skipped, buffer, packing.ch_size,
				       NULL) != LIBDEFLATE_SUCCESS) {
		free(buffer);
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		views[i]->d_buf = buffer;
		views[i]->d_size = packing.ch_size;
		views[i]->d_type = ELF_T_BYTE;
	}
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return buffer;
}

void inflate_debug_sections(struct inflated *inflated, const struct elf_file *file)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	for (Elf_Scn *section = NULL;
	     decompressor && (section = elf_nextscn(file->elf, section));) {
		void *buffer = inflate_section(decompressor, file->elf, section);
		if (buffer)
			array_append(&inflated->buffers, buffer);
	}
	libdeflate_free_decompressor(decompressor);
}
#else
void inflate_debug_sections(struct inflated *inflated, const struct elf_file *file)
{
	(void)inflated;
	(void)file;
}
#endif

void inflated_free(struct inflated *inflated)
{
	array_for_each (buffer, &inflated->buffers)
		free(*buffer);
	array_free(&inflated->buffers);
}
