#include "writer/symbols/line_table.h"

#include <dwarf.h>

#define LAST_OPCODE 255

struct header {
	uint64_t instruction_size, line_base, line_range, opcode_base;
	bool is_statement;
	struct cursor operand_counts;
};

struct machine {
	struct line_table *table;
	struct header header;
	struct line_row row;
	size_t first_row; /**< Of the sequence. */
	bool is_discarded;
};

/** Leaves @p program at the first opcode. */
static bool read_header(struct cursor *program, struct header *header)
{
	size_t offset_size;
	*program = cursor_take_table(program, &offset_size);
	uint64_t version = cursor_number(program, 2);
	if (version >= 5)
		cursor_take(program, 2); /* The sizes of an address and of a segment. */
	struct cursor fields = cursor_take(program, cursor_number(program, offset_size));
	header->instruction_size = cursor_number(&fields, 1);
	if (version >= 4)
		cursor_take(&fields, 1); /* Operations per instruction. */
	header->is_statement = cursor_number(&fields, 1);
	header->line_base = (uint64_t)(int8_t)cursor_number(&fields, 1);
	header->line_range = cursor_number(&fields, 1);
	header->opcode_base = cursor_number(&fields, 1);
	header->operand_counts = fields;
	return version >= 2 && version <= 5 && header->line_range;
}

static void begin_sequence(struct machine *machine)
{
	machine->row = (struct line_row){ .file = 1,
					  .line = 1,
					  .is_statement = machine->header.is_statement };
	machine->first_row = machine->table->rows.count;
	machine->is_discarded = false;
}

static struct line_row *last_row(const struct machine *machine)
{
	const struct line_table *table = machine->table;
	return table->rows.count > machine->first_row ? &table->rows.items[table->rows.count - 1]
						      : NULL;
}

static void add_row(struct machine *machine)
{
	struct line_row *last = last_row(machine);
	if (last)
		last->end = machine->row.start;
	array_append(&machine->table->rows, machine->row);
}

static void end_sequence(struct machine *machine)
{
	struct line_table *table = machine->table;
	struct line_row *last = last_row(machine);
	uint64_t end = machine->row.start;
	if (machine->is_discarded) {
		table->rows.count = machine->first_row;
		table->discarded_end = max_u64(table->discarded_end, end);
	} else if (last) {
		last->end = end;
		ranges_add(&table->sequences, table->rows.items[machine->first_row].start, end,
			   ~((uint64_t)machine->first_row << 32 | table->rows.count));
	}
	begin_sequence(machine);
}

/* gcc sets the address again where the function before has left rows at a function's entry. */
static void set_address(struct machine *machine, uint64_t address)
{
	if (!last_row(machine) && is_discarded_address(address))
		machine->is_discarded = true;
	while (last_row(machine) && last_row(machine)->start == address)
		machine->table->rows.count--;
	machine->row.start = address;
}

static void run_extended(struct machine *machine, struct cursor *program)
{
	struct cursor operation = cursor_take(program, cursor_leb128(program, false));
	uint64_t opcode = cursor_number(&operation, 1);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		set_address(machine, cursor_number(&operation, operation.size));
}

static uint64_t special_advance(const struct header *header, uint64_t opcode)
{
	return (opcode - header->opcode_base) / header->line_range * header->instruction_size;
}

static void run_standard(struct machine *machine, uint64_t opcode, struct cursor *program)
{
	const struct header *header = &machine->header;
	struct line_row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->start += cursor_leb128(program, false) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_leb128(program, true);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_leb128(program, false);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		row->start += special_advance(header, LAST_OPCODE);
		break;
	case DW_LNS_fixed_advance_pc:
		row->start += cursor_number(program, 2);
		break;
	default:
		for (uint64_t left = cursor_number_at(header->operand_counts, opcode - 1, 1); left;
		     left--)
			cursor_leb128(program, false);
	}
}

static void run_special(struct machine *machine, uint64_t opcode)
{
	const struct header *header = &machine->header;
	machine->row.start += special_advance(header, opcode);
	machine->row.line +=
		(uint32_t)(header->line_base + (opcode - header->opcode_base) % header->line_range);
	add_row(machine);
}

void line_table_read(struct line_table *table, struct cursor program)
{
	struct machine machine = { .table = table };
	if (!read_header(&program, &machine.header))
		return;
	begin_sequence(&machine);
	while (program.size) {
		uint64_t opcode = cursor_number(&program, 1);
		if (!opcode)
			run_extended(&machine, &program);
		else if (opcode < machine.header.opcode_base)
			run_standard(&machine, opcode, &program);
		else
			run_special(&machine, opcode);
	}
	table->rows.count = machine.first_row;
	ranges_sort(&table->sequences);
}

void line_table_free(struct line_table *table)
{
	array_free(&table->rows);
	array_free(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	const struct range *sequence = ranges_find(&table->sequences, address);
	if (!sequence)
		return NULL;
	size_t low = ~sequence->value >> 32, high = (uint32_t)~sequence->value;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		if (table->rows.items[middle].start <= address)
			low = middle;
		else
			high = middle;
	}
	return &table->rows.items[low];
}

const struct line_row *line_table_find_entry(const struct line_table *table, uint64_t entry)
{
	const struct line_row *found = line_table_find(table, entry);
	if (!found || found->start != entry)
		return NULL;
	for (const struct line_row *row = found; row > table->rows.items && row[-1].start == entry;
	     row--)
		if (row[-1].is_statement)
			found = row - 1;
	return found;
}
