#include "writer/symbols/cfi_table.h"
#include "writer/symbols/cfi_signing.h"

#include <dwarf.h>

/* Where libunwind finds the index. No process has memory there. */
#define INDEX_ADDRESS (UINT64_C(1) << 62)
/* A damaged entry can send libunwind round in circles. It reads one byte at a time. */
#define MAX_READS (128 * KIB)
#define WORD sizeof(unw_word_t)

/* libunwind exports this for remote unwinders such as perf's, but no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
			unw_proc_info_t *info_ret, int needs_rules, void *target);

/* Both count from the table's index_base. */
struct index_entry {
	int32_t function, fde;
};

/* Only unw_step() would change it, so all threads can share it. NULL without memory. */
static unw_addr_space_t remote_space;

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info_ret,
			  int needs_rules, void *context)
{
	const struct cfi_table *table = ((struct cfi_target *)context)->table;
	/* libunwind could search the index too, but with four callbacks for each comparison. */
	size_t low = 0, count = table->index.size / WORD;
	for (; count > 1; count -= count / 2) {
		int32_t start =
			(int32_t)cursor_number_at(table->index, (low + count / 2) * WORD, WORD);
		if (start <= (int32_t)(address - table->index_base))
			low += count / 2;
	}
	unw_dyn_info_t index = { .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .end_ip = UINT64_MAX,
				 .u.rti = { .segbase = table->index_base,
					    .table_data = INDEX_ADDRESS + low * WORD,
					    .table_len = count } };
	return search_unwind_table(space, address, &index, info_ret, needs_rules, context);
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list_ret, void *context)
{
	(void)space, (void)list_ret, (void)context;
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *word_ret, int writes,
		      void *context)
{
	(void)space, (void)writes;
	struct cfi_target *target = context;
	const struct cfi_table *table = target->table;
	uint64_t position = address - table->entries_address;
	if (++target->read_count > MAX_READS)
		return -UNW_EINVAL;
	if (position < table->entries.size)
		*word_ret = cursor_number_at(table->entries, position, WORD);
	else if (-position < WORD) /* Words are aligned, but the entries need not be. */
		*word_ret = cursor_number_at(table->entries, 0, WORD) << -position * 8;
	else if (!target->stack) /* Outside the index lie only pointers for exceptions. */
		*word_ret = cursor_number_at(table->index, address - INDEX_ADDRESS, WORD);
	else if (!stack_memory_read(target->stack, address, word_ret))
		return -UNW_EINVAL;
	return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value_ret,
		      int writes, void *context)
{
	(void)space, (void)writes;
	const struct cfi_target *target = context;
	if (number < 0 || number >= target->register_count)
		return -UNW_EBADREG;
	*value_ret = target->registers[number];
	return 0;
}

__attribute__((constructor)) static void create_remote_space(void)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg };
	remote_space = unw_create_addr_space(&accessors, 0);
}

bool cfi_target_begin(struct cfi_target *target, unw_cursor_t *cursor_ret)
{
	return remote_space && !unw_init_remote(cursor_ret, remote_space, target);
}

/* Fills in the FDE before @p address, even if that ends too early. @return Whether it holds it. */
static bool find_fde(const struct cfi_table *table, uint64_t address, unw_proc_info_t *info_ret)
{
	struct cfi_target target = { .table = table };
	*info_ret = (unw_proc_info_t){ 0 };
	return remote_space && !find_proc_info(remote_space, address, info_ret, false, &target);
}

uint64_t cfi_table_find_function(const struct cfi_table *table, uint64_t address)
{
	unw_proc_info_t info;
	return find_fde(table, address, &info) ? info.start_ip : 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;
	return (a->function > b->function) - (a->function < b->function);
}

/* libunwind needs an index, which static programs and .debug_frame lack. */
static void build_index(struct cfi_table *table)
{
	ARRAY(struct index_entry) index = { 0 };
	/* libunwind decodes each entry's address, when given an index of just that entry. */
	struct index_entry entry;
	table->index = (struct cursor){ .bytes = (const uint8_t *)&entry, .size = sizeof(entry) };
	table->index_base = table->entries_address;
	size_t offset_size;
	for (struct cursor rest = table->entries; rest.size;
	     cursor_take_table(&rest, &offset_size)) {
		unw_proc_info_t info;
		entry.function = INT32_MIN;
		entry.fde = (int32_t)(table->entries.size - rest.size);
		find_fde(table, 0, &info);
		entry.function = (int32_t)(info.start_ip - table->index_base);
		/* The start is 0 for a CIE, and for code that the linker has discarded. */
		if (info.start_ip && info.start_ip < info.end_ip)
			array_append(&index, entry);
	}
	if (index.items)
		qsort(index.items, index.count, sizeof(entry), compare_entries);
	table->own_index = index.items;
	table->index =
		(struct cursor){ .bytes = table->own_index, .size = index.count * sizeof(entry) };
}

static struct cursor read_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return cursor_of(elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE));
}

/* @return The address of .eh_frame, or 0 if the header is not encoded as all linkers do it. */
static uint64_t read_index(struct cfi_table *table, const struct elf_file *file,
			   const GElf_Phdr *segment)
{
	static const uint8_t format[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					  DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct cursor header = read_part(file, segment->p_offset, segment->p_filesz);
	if (header.size < sizeof(format) || memcmp(header.bytes, format, sizeof(format)) != 0)
		return 0;
	cursor_take(&header, sizeof(format));
	int32_t distance = (int32_t)cursor_number(&header, sizeof(distance));
	uint64_t count = cursor_number(&header, sizeof(uint32_t));
	table->index = cursor_take(&header, count * sizeof(struct index_entry));
	table->index_base = segment->p_vaddr;
	return segment->p_vaddr + sizeof(format) + (uint64_t)distance;
}

void cfi_table_read_eh_frame(struct cfi_table *table, const struct elf_file *file)
{
	GElf_Phdr segment;
	GElf_Shdr section;
	elf_file_for_each_segment (segment, file)
		if (segment.p_type == PT_GNU_EH_FRAME && !table->entries_address)
			table->entries_address = read_index(table, file, &segment);
	if (elf_file_section(file, ".eh_frame", &section)) {
		table->entries = elf_file_contents(file, ".eh_frame");
		table->entries_address = section.sh_addr;
		if (!table->index.size)
			build_index(table);
		return;
	}
	/* Without section headers, the entries may reach to the end of their segment. */
	elf_file_for_each_segment (segment, file) {
		uint64_t skipped = table->entries_address - segment.p_vaddr;
		if (table->index.size && !table->entries.size && segment.p_type == PT_LOAD &&
		    skipped < segment.p_filesz)
			table->entries = read_part(file, segment.p_offset + skipped,
						   segment.p_filesz - skipped);
	}
}

/* Version 4 puts two sizes after the augmentation string, which libunwind 1.6 does not expect. */
static void downgrade_cie(uint8_t *cie, size_t size)
{
	size_t kept = strnlen((char *)cie, size) + 1, dropped = 2;
	if (kept + dropped > size || cie[0] != 4)
		return;
	cie[0] = 3;
	memmove(cie + kept, cie + kept + dropped, size - kept - dropped);
	memset(cie + size - dropped, DW_CFA_nop, dropped);
}

/*
 * libunwind's remote interface knows only .eh_frame. There a CIE has the id 0 instead of -1, and an
 * FDE gives the distance to its CIE instead of the offset.
 */
void cfi_table_read_debug_frame(struct cfi_table *table, const struct elf_file *file)
{
	struct cursor original = elf_file_contents(file, ".debug_frame");
	if (!original.size)
		return;
	uint8_t *copy = (uint8_t *)xmemdup(original.bytes, original.size);
	for (struct cursor rest = original; rest.size;) {
		size_t id_size;
		struct cursor entry = cursor_take_table(&rest, &id_size);
		if (entry.size < id_size)
			continue;
		uint64_t position = (uint64_t)(entry.bytes - original.bytes);
		uint64_t id = cursor_number(&entry, id_size);
		bool is_cie = (uint32_t)id == UINT32_MAX;
		id = is_cie ? 0 : position - id;
		memcpy(copy + position, &id, id_size);
		if (is_cie)
			downgrade_cie(copy + position + id_size, entry.size);
	}
	table->own_entries = copy;
	table->entries = (struct cursor){ .bytes = copy, .size = original.size };
	build_index(table);
}

void cfi_table_drop_signing(struct cfi_table *table)
{
	if (!table->entries.size)
		return;
	if (!table->own_entries)
		table->own_entries = xmemdup(table->entries.bytes, table->entries.size);
	table->entries.bytes = table->own_entries;
	cfi_drop_signing(table->own_entries, table->entries.size);
}

void cfi_table_free(struct cfi_table *table)
{
	free(table->own_entries);
	free(table->own_index);
}
