#include "writer/symbols/symbol_table.h"

#include "writer/symbols/names.h"

/* kallsyms gives no sizes, and what lies far behind a symbol is some other code. */
#define MAX_KERNEL_FUNCTION_SIZE (256 * KIB)

static void add_symbol(struct symbol_table *table, Elf *elf, size_t names, const GElf_Sym *symbol,
		       const char *file)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	uint64_t end = symbol->st_value + symbol->st_size;
	if (!symbol->st_size || type == STT_NOTYPE) {
		GElf_Shdr home;
		if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR) || symbol->st_value < home.sh_addr)
			return;
		if (!symbol->st_size)
			end = home.sh_addr + home.sh_size;
	}
	const char *name = elf_strptr(elf, names, symbol->st_name);
	/* annobin, which builds all of RHEL, marks the start of each function, and Arm's $x all
	 * code. */
	if (!name || !*name || (type == STT_NOTYPE && (*name == '.' || *name == '$')))
		return;
	bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	array_append(&table->symbols,
		     (struct symbol){ .start = symbol->st_value,
				      .end = end,
				      .name = name,
				      .file = is_local && file && *file ? file : NULL,
				      .is_local = is_local,
				      .is_sized = symbol->st_size != 0 });
}

bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file)
{
	bool has_symtab = false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		has_symtab |= header.sh_type == SHT_SYMTAB;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		const char *source = NULL;
		for (int i = 0; i < INT32_MAX && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
				source = elf_strptr(file->elf, header.sh_link, symbol.st_name);
			else
				add_symbol(table, file->elf, header.sh_link, &symbol, source);
		}
	}
	return has_symtab;
}

void symbol_table_add_kallsyms(struct symbol_table *table, const char *path,
			       struct string_set *names)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	/* A line reads "address type name", and a tab and the module may follow. */
	while (file && getline(&line, &capacity, file) > 0) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		if (strlen(rest) <= strlen(" t ") || !strchr("tTwW", rest[1]))
			continue;
		if (!address)
			return;
		char *name = rest + strlen(" t ");
		name[strcspn(name, "\t\n")] = '\0';
		uint64_t size = min_u64(MAX_KERNEL_FUNCTION_SIZE, UINT64_MAX - address);
		array_append(&table->symbols, (struct symbol){ .start = address,
							       .end = address + size,
							       .name = name_keep(names, name),
							       .is_local = rest[1] == 't' });
	}
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* By address, and the best of several aliases first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = compare(a->start, b->start);
	if (!order)
		order = compare(b->is_sized, a->is_sized);
	if (!order)
		order = compare(a->is_local, b->is_local);
	if (!order)
		order = compare(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = compare(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ? order : strcmp(a->name, b->name);
}

void symbol_table_sort(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	if (!symbols)
		return;
	qsort(symbols, table->symbols.count, sizeof(*symbols), compare_symbols);
	size_t kept = 0;
	uint64_t covered = 0;
	array_for_each (symbol, &table->symbols) {
		struct symbol *last = kept ? &symbols[kept - 1] : NULL;
		bool is_inner_label = !symbol->is_sized && symbol->start < covered;
		if (is_inner_label || (last && last->start == symbol->start))
			continue;
		if (last && !last->is_sized)
			last->end = min_u64(last->end, symbol->start);
		if (symbol->is_sized)
			covered = max_u64(covered, symbol->end);
		symbols[kept++] = *symbol;
	}
	table->symbols.count = kept;
	for (size_t i = 0; i < kept; i++)
		ranges_add(&table->ranges, symbols[i].start, symbols[i].end, i);
	ranges_sort(&table->ranges);
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct range *range = ranges_find(&table->ranges, address);
	return range ? &table->symbols.items[range->value] : NULL;
}

/* A global function's clones are local symbols, so beside one only the very name counts. */
static bool are_distinct_functions(const struct symbol *a, const struct symbol *b)
{
	return a->file && b->file ? a->file != b->file : strcmp(a->name, b->name) == 0;
}

static void find_shared_names(struct symbol_table *table)
{
	struct string_set names = { 0 };
	ARRAY(const struct symbol *) first = { 0 };
	table->has_shared_names = true;
	array_for_each (symbol, &table->symbols) {
		AUTO_FREE char *name = name_fold(symbol->name);
		uint32_t number = string_set_add(&names, name, strlen(name));
		if (number >= first.count)
			array_append(&first, symbol);
		else if (are_distinct_functions(first.items[number], symbol))
			string_set_add(&table->shared_names, name, strlen(name));
	}
	string_set_free(&names);
	array_free(&first);
}

const char *symbol_table_distinguishing_file(struct symbol_table *table,
					     const struct symbol *symbol)
{
	if (!symbol->file)
		return NULL;
	if (!table->has_shared_names)
		find_shared_names(table);
	AUTO_FREE char *name = name_fold(symbol->name);
	return string_set_has(&table->shared_names, name, strlen(name)) ? symbol->file : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
	string_set_free(&table->shared_names);
	array_free(&table->symbols);
	array_free(&table->ranges);
}

char *symbol_name_of_variable(const struct elf_file *file, uint64_t address)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; i < INT32_MAX && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT ||
			    address - symbol.st_value >= symbol.st_size)
				continue;
			const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
			/* gcc numbers the static variables of functions, as in "lock.0". */
			AUTO_FREE char *plain =
				name ? xmemdup(name, strcspn(name, ".@")) : xstrdup("");
			return name_demangle(plain);
		}
	}
	return xstrdup("");
}

uint64_t symbol_address_of_export(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
	GElf_Sym symbol;
	for (int i = 0; data && i < INT32_MAX && gelf_getsym(data, i, &symbol); i++) {
		const char *own = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    own && !strcmp(own, name))
			return symbol.st_value;
	}
	return 0;
}
