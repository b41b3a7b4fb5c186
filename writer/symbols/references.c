#include "writer/symbols/references.h"

#include "writer/symbols/names.h"

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	LEA = 0x8d,
	MOVE_CONSTANT = 0xb8, /* Plus the register. */
	REGISTER_BITS = 0x07,
	MODE_BITS = 0xc7,
	MODE_RELATIVE = 0x05,
};

/** @return What the four bytes at @p operand would refer to after the two before them, or 0. */
static uint64_t target_of(const uint8_t *operand, uint64_t address, bool has_fixed_addresses)
{
	int32_t value;
	memcpy(&value, operand, sizeof(value));
	if (operand[-1] == CALL || operand[-1] == JUMP ||
	    (operand[-2] == LEA && (operand[-1] & MODE_BITS) == MODE_RELATIVE))
		return address + sizeof(value) + (uint64_t)value;
	if (has_fixed_addresses && (operand[-1] & ~REGISTER_BITS) == MOVE_CONSTANT)
		return (uint32_t)value;
	return 0;
}

static void search_section(struct references *references, Elf_Scn *section,
			   const struct hash_map *body_ends, bool has_fixed_addresses)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return;
	const Elf_Data *data = elf_getdata(section, NULL);
	for (size_t i = 2; data && data->d_buf && i + sizeof(int32_t) <= data->d_size; i++) {
		uint64_t address = header.sh_addr + i;
		uint64_t body =
			target_of((const uint8_t *)data->d_buf + i, address, has_fixed_addresses);
		uint64_t end = body ? hash_map_get(body_ends, body, 0) : 0;
		if (end && (address < body || address >= end))
			array_append(&references->all, (struct reference){ body, address });
	}
}

void references_find(struct references *references, const struct elf_file *file,
		     const struct symbol_table *symbols)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
		return;
	struct hash_map body_ends = { 0 };
	array_for_each (symbol, &symbols->symbols)
		if (name_outlined_mark(symbol->name))
			hash_map_put(&body_ends, symbol->start, 0, symbol->end);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		search_section(references, section, &body_ends, header.e_type == ET_EXEC);
	hash_map_free(&body_ends);
}
