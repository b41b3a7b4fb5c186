/* An x86-64 PLT entry jumps through a GOT slot, and the slot's relocation names the target. */
#include "writer/symbols/names.h"
#include "writer/symbols/unnamed.h"

#define JUMP_SIZE 6

static const char *const plt_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

void read_plt_sections(struct ranges *ranges, const struct elf_file *file)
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
			const char *name = number ? target_name(file->elf, header.sh_link,
								&relocation, symbols)
						  : NULL;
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
