#include "writer/symbols/arch.h"
#include "writer/symbols/names.h"

#define JUMP_SIZE 6

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	LEA = 0x8d,
	MOVE_CONSTANT = 0xb8, /* Plus the register. */
	REGISTER_BITS = 0x07,
	MODE_BITS = 0xc7,
	MODE_RELATIVE = 0x05,
};

/* A PLT entry jumps through a GOT slot, and the slot's relocation names the target. */
static const char *const plt_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

void read_plt_sections(range_index *ranges, const struct elf_file *file)
{
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(plt_sections); i++)
		if (elf_file_section(file, plt_sections[i], &header))
			ranges_add(ranges, header.sh_addr, header.sh_addr + header.sh_size, i);
	ranges_sort(ranges);
}

/* Notes each entry, yet unnamed, under the address of its slot. */
static void scan_section(struct symbol_table *entries, struct hash_map *by_slot,
			 const GElf_Shdr *header, struct cursor contents)
{
	static const uint8_t jump[] = { 0xff, 0x25 }, nop_then_jump[] = { 0x66, 0x90, 0xff, 0x25 };
	const uint8_t *code = contents.bytes;
	/* Static programs have short entries, and do not state their size. */
	bool is_short = header->sh_entsize == 8 ||
			(contents.size >= 16 && memcmp(code + JUMP_SIZE, nop_then_jump, 4) == 0);
	size_t size = is_short ? 8 : 16;
	for (size_t start = 0; start + size <= contents.size; start += size) {
		const uint8_t *found = memmem(code + start, size - 4, jump, sizeof(jump));
		if (!found)
			continue;
		int32_t distance;
		memcpy(&distance, found + sizeof(jump), sizeof(distance));
		uint64_t address = header->sh_addr + start;
		array_append(&entries->symbols, (struct symbol){ .start = address,
								 .end = address + size,
								 .is_sized = true });
		uint64_t next = header->sh_addr + (uint64_t)(found - code) + JUMP_SIZE;
		hash_map_put(by_slot, next + (uint64_t)distance, 0, entries->symbols.count);
	}
}

static const char *target_name(Elf *elf, size_t symbol_section, const GElf_Rela *relocation,
			       const struct symbol_table *symbols)
{
	if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
		const struct symbol *resolver =
			symbol_table_find(symbols, (uint64_t)relocation->r_addend);
		return resolver ? resolver->name : NULL;
	}
	Elf_Scn *section = elf_getscn(elf, symbol_section);
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

void read_plt_entries(struct symbol_table *entries, const struct elf_file *file,
		      const struct symbol_table *symbols, struct string_set *names)
{
	struct hash_map by_slot = { 0 };
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(plt_sections); i++)
		if (elf_file_section(file, plt_sections[i], &header))
			scan_section(entries, &by_slot, &header,
				     elf_file_contents(file, plt_sections[i]));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; i < INT32_MAX && gelf_getrela(data, i, &relocation); i++) {
			if (GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
				continue;
			uint64_t number = hash_map_get(&by_slot, relocation.r_offset, 0);
			if (!number)
				continue;
			const char *name =
				target_name(file->elf, header.sh_link, &relocation, symbols);
			if (name && *name)
				entries->symbols.items[number - 1].name = name_keep(names, name);
		}
	}
	hash_map_free(&by_slot);

	size_t named = 0;
	array_for_each (entry, &entries->symbols)
		if (entry->name)
			entries->symbols.items[named++] = *entry;
	entries->symbols.count = named;
	symbol_table_sort(entries);
}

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

static void search_section(reference_list *references, Elf_Scn *section,
			   const struct hash_map *body_ends, bool has_fixed_addresses)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return;
	struct cursor code = cursor_of(elf_getdata(section, NULL));
	for (size_t i = 2; i + sizeof(int32_t) <= code.size; i++) {
		uint64_t address = header.sh_addr + i;
		uint64_t body = target_of(code.bytes + i, address, has_fixed_addresses);
		uint64_t end = body ? hash_map_get(body_ends, body, 0) : 0;
		if (end && (address < body || address >= end))
			array_append(references,
				     (struct reference){ .body = body, .address = address });
	}
}

void find_references(reference_list *references, const struct elf_file *file,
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
