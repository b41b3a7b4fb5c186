/* The layouts are those of Go 1.18, and of Go 1.20 and later. */
#include "writer/unwind/rule.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Byte positions in the table's header and in a function's record. */
enum {
	HEADER_INSTRUCTION_SIZE = 6,
	HEADER_FUNCTION_COUNT = 8,
	HEADER_TEXT = 24,
	HEADER_PC_TABLES = 56,
	HEADER_FUNCTIONS = 64,
	FUNCTION_SP_TABLE = 16,
	FUNCTION_FLAGS_1_18 = 37,
	FUNCTION_FLAGS_1_20 = 41,
};

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define INDEX_ENTRY_SIZE 8

struct go_table go_table_read(const struct elf_file *file)
{
	struct go_table table = { .contents = elf_file_contents(file, ".gopclntab") };
	if (!table.contents.size)
		table.contents = elf_file_contents(file, ".data.rel.ro.gopclntab");
	GElf_Shdr text;
	if (elf_file_section(file, ".text", &text))
		table.text_address = text.sh_addr;
	return table;
}

/* The table holds pairs: a zigzag change of the value, and for how much code it holds. */
static int64_t frame_size_at(struct cursor pairs, uint64_t distance)
{
	int64_t size = -1;
	for (uint64_t covered = 0; covered <= distance;) {
		uint32_t change = (uint32_t)cursor_leb128(&pairs, false);
		if (!change)
			return -1;
		size += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
		covered += cursor_leb128(&pairs, false);
	}
	return size;
}

static uint64_t start_of(struct cursor index, uint64_t function)
{
	return cursor_number_at(index, function * INDEX_ENTRY_SIZE, 4);
}

bool go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule_ret)
{
	struct cursor header = table->contents;
	uint64_t magic = cursor_number_at(header, 0, 4);
	if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
		return false;
	uint64_t text = cursor_number_at(header, HEADER_TEXT, 8);
	uint64_t target = address - (text ? text : table->text_address);
	struct cursor index = cursor_from(header, cursor_number_at(header, HEADER_FUNCTIONS, 8));
	uint64_t low = 0, high = cursor_number_at(header, HEADER_FUNCTION_COUNT, 4);
	if (target < start_of(index, low) || target >= start_of(index, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;
		if (start_of(index, middle) <= target)
			low = middle;
		else
			high = middle;
	}

	struct cursor function =
		cursor_from(index, cursor_number_at(index, low * INDEX_ENTRY_SIZE + 4, 4));
	uint64_t flags_at = magic == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20;
	uint64_t flags = cursor_number_at(function, flags_at, 1);
	if (flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP)) {
		*rule_ret = (struct rule){ .kind = flags & FLAG_TOP_FRAME ? RULE_OUTERMOST
									  : RULE_DEAD_END };
		return true;
	}
	struct cursor pc_tables =
		cursor_from(header, cursor_number_at(header, HEADER_PC_TABLES, 8));
	uint64_t sizes = cursor_number_at(function, FUNCTION_SP_TABLE, 4);
	uint64_t unit = max_u64(cursor_number_at(header, HEADER_INSTRUCTION_SIZE, 1), 1);
	int64_t size = frame_size_at(cursor_from(pc_tables, sizes),
				     (target - start_of(index, low)) / unit);
	if (!sizes || size < 0 || size > INT32_MAX - WORD_SIZE)
		return false;
	*rule_ret = arch_rule_of_go_frame((int32_t)size);
	return true;
}
