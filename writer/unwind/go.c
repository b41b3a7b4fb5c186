/* Rules from .gopclntab, in the layouts of Go 1.18 and of Go 1.20 and later. */
#include <string.h>

#include "writer/unwind/rule.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Byte positions in the table's header and in a function's record. */
enum {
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

/* Gives 0 outside the table, which ends every loop here. */
static uint64_t number_at(const struct go_table *table, uint64_t position, size_t size)
{
	uint64_t value = 0;
	if (position < table->size && size <= table->size - position)
		memcpy(&value, table->bytes + position, size);
	return value;
}

static uint32_t next_varint(const struct go_table *table, uint64_t *position)
{
	uint32_t value = 0;
	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(table, (*position)++, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* The table holds pairs: a zigzag change of the value, and for how many bytes of code it holds. */
static int64_t frame_size_at(const struct go_table *table, uint64_t position, uint64_t distance)
{
	int64_t size = -1;
	for (uint64_t covered = 0; covered <= distance;) {
		uint32_t change = next_varint(table, &position);
		if (!change)
			return -1;
		size += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
		covered += next_varint(table, &position);
	}
	return size;
}

bool go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule_ret)
{
	uint64_t magic = number_at(table, 0, 4);
	if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
		return false;
	uint64_t text = number_at(table, HEADER_TEXT, 8);
	uint64_t target = address - (text ? text : table->text_address);
	uint64_t index = number_at(table, HEADER_FUNCTIONS, 8);
	uint64_t low = 0, high = number_at(table, HEADER_FUNCTION_COUNT, 4);
	if (target < number_at(table, index, 4) ||
	    target >= number_at(table, index + high * INDEX_ENTRY_SIZE, 4))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;
		if (number_at(table, index + middle * INDEX_ENTRY_SIZE, 4) <= target)
			low = middle;
		else
			high = middle;
	}

	uint64_t entry = index + low * INDEX_ENTRY_SIZE;
	uint64_t function = index + number_at(table, entry + 4, 4);
	uint64_t flags = number_at(
		table, function + (magic == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20),
		1);
	if (flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP)) {
		*rule_ret = (struct rule){ .kind = flags & FLAG_TOP_FRAME ? RULE_OUTERMOST
									  : RULE_DEAD_END };
		return true;
	}
	uint64_t sizes = number_at(table, function + FUNCTION_SP_TABLE, 4);
	int64_t size = frame_size_at(table, number_at(table, HEADER_PC_TABLES, 8) + sizes,
				     target - number_at(table, entry, 4));
	if (!sizes || size < 0 || size > INT32_MAX - WORD_SIZE)
		return false;
	*rule_ret = (struct rule){ .kind = RULE_COMPACT,
				   .cfa_register = REGISTER_SP,
				   .cfa_offset = (int32_t)size + WORD_SIZE };
	return true;
}
