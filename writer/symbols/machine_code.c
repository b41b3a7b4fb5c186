#include "writer/symbols/machine_code.h"

#include "writer/symbols/arch.h"
#include "writer/symbols/names.h"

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

struct plt_scan {
	struct symbol_table *entries;
	struct hash_map *by_slot;
};

static void add_plt_entry(void *context, struct code_reference entry)
{
	const struct plt_scan *scan = context;
	array_append(&scan->entries->symbols,
		     (struct symbol){ .start = entry.address, .is_sized = true });
	hash_map_put(scan->by_slot, entry.target, 0, scan->entries->symbols.count);
}

/* Notes each entry, yet unnamed, under the address of its slot. */
static void scan_section(struct symbol_table *entries, struct hash_map *by_slot,
			 const GElf_Shdr *header, struct cursor contents)
{
	size_t first = entries->symbols.count;
	size_t size = arch_find_plt_entries(contents, header->sh_addr, header->sh_entsize,
					    add_plt_entry, &(struct plt_scan){ entries, by_slot });
	for (size_t i = first; i < entries->symbols.count; i++)
		entries->symbols.items[i].end = entries->symbols.items[i].start + size;
}

static const char *target_name(Elf *elf, size_t symbol_section, const GElf_Rela *relocation,
			       const struct symbol_table *symbols)
{
	if (GELF_R_TYPE(relocation->r_info) == instruction_set.irelative) {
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
			if (GELF_R_TYPE(relocation.r_info) == instruction_set.relative)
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

static void keep_target(void *target, struct code_reference reference)
{
	*(uint64_t *)target = reference.target;
}

uint64_t address_called_at(const struct elf_file *file, uint64_t offset, size_t size)
{
	AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
	struct cursor code = { .bytes = bytes, .size = elf_file_read(file, offset, bytes, size) };
	uint64_t address, target = 0;
	if (elf_file_address(file, offset, &address))
		arch_find_references(code, address, false, keep_target, &target);
	return target;
}

char *import_at(const struct elf_file *file, uint64_t address)
{
	struct symbol_table entries = { 0 };
	struct string_set names = { 0 };
	read_plt_entries(&entries, file, &(struct symbol_table){ 0 }, &names);
	const struct symbol *entry = symbol_table_find(&entries, address);
	char *name = entry ? xstrdup(entry->name) : NULL;
	symbol_table_free(&entries);
	string_set_free(&names);
	return name;
}

struct body_search {
	reference_list *references;
	struct hash_map body_ends;
};

static void keep_if_to_body(void *context, struct code_reference found)
{
	struct body_search *search = context;
	uint64_t end = hash_map_get(&search->body_ends, found.target, 0);
	if (end && (found.address < found.target || found.address >= end))
		array_append(search->references,
			     (struct reference){ .body = found.target, .address = found.address });
}

static void search_section(struct body_search *search, Elf_Scn *section, bool has_fixed_addresses)
{
	GElf_Shdr header;
	if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
		arch_find_references(cursor_of(elf_getdata(section, NULL)), header.sh_addr,
				     has_fixed_addresses, keep_if_to_body, search);
}

void find_references(reference_list *references, const struct elf_file *file,
		     const struct symbol_table *symbols)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != instruction_set.machine)
		return;
	struct body_search search = { .references = references };
	array_for_each (symbol, &symbols->symbols)
		if (name_outlined_mark(symbol->name))
			hash_map_put(&search.body_ends, symbol->start, 0, symbol->end);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		search_section(&search, section, header.e_type == ET_EXEC);
	hash_map_free(&search.body_ends);
}
