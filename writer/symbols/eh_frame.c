#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/hash_map.h"
#include "writer/symbols/unnamed.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

/* @return 0 for an encoding of varying size, which no linker uses for code. */
static size_t encoded_size(uint8_t encoding)
{
	switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
	uint64_t value = 0;
	memcpy(&value, bytes, encoded_size(encoding));
	if (encoded_size(encoding) == 4 && encoding & DW_EH_PE_signed)
		return (uint64_t)(int32_t)value;
	return value;
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	if (cie->augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	size_t position = 0;
	for (const char *letter = cie->augmentation + 1;
	     *letter && position < cie->augmentation_data_size; letter++) {
		uint8_t byte = cie->augmentation_data[position];
		if (*letter == 'R')
			return byte;
		if (*letter == 'P')
			position += 1 + encoded_size(byte);
		else if (*letter == 'L')
			position++;
	}
	return DW_EH_PE_absptr;
}

static void add_function(struct ranges *ranges, const Dwarf_FDE *fde, uint8_t encoding,
			 uint64_t own_address)
{
	size_t size = encoded_size(encoding);
	if (!size || fde->end - fde->start < (ptrdiff_t)(2 * size))
		return;
	uint64_t start = read_encoded(fde->start, encoding);
	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		start += own_address;
	ranges_add(ranges, start, start + read_encoded(fde->start + size, encoding), start);
}

void read_function_ranges(struct ranges *ranges, const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
	if (!data || !data->d_buf)
		return;
	const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
	struct hash_map encodings = { 0 };
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off offset = 0, next;
	     !dwarf_next_cfi(ident, data, true, offset, &next, &entry) && next > offset;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			hash_map_put(&encodings, offset, 0, 1U + address_encoding(&entry.cie));
			continue;
		}
		uint64_t encoding = hash_map_get(&encodings, entry.fde.CIE_pointer, 0);
		uint64_t position = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
		if (encoding)
			add_function(ranges, &entry.fde, (uint8_t)(encoding - 1),
				     header.sh_addr + position);
	}
	hash_map_free(&encodings);
	ranges_sort(ranges);
}
