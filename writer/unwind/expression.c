#include "writer/unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct machine {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	struct unwind_state *cursor;
	uint64_t cfa;
	bool is_value;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	return number < REGISTER_COUNT &&
	       push(machine, machine->cursor->registers[number] + offset);
}

static bool combine(struct machine *machine, uint8_t atom)
{
	if (machine->depth < 2)
		return false;
	uint64_t b = machine->stack[--machine->depth], a = machine->stack[--machine->depth];
	switch (atom) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_or:
		return push(machine, a | b);
	case DW_OP_xor:
		return push(machine, a ^ b);
	case DW_OP_shl:
		return push(machine, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(machine, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(machine, a == b);
	case DW_OP_ne:
		return push(machine, a != b);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(machine, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(machine, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(machine, (int64_t)a < (int64_t)b);
	case DW_OP_swap:
		return push(machine, b) && push(machine, a);
	case DW_OP_over:
		return push(machine, a) && push(machine, b) && push(machine, a);
	default:
		return false;
	}
}

static bool transform(struct machine *machine, const Dwarf_Op *op)
{
	if (!machine->depth)
		return false;
	uint64_t *top = &machine->stack[machine->depth - 1];
	switch (op->atom) {
	case DW_OP_deref:
		return state_read(machine->cursor, *top, top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_dup:
		return push(machine, *top);
	case DW_OP_drop:
		machine->depth--;
		return true;
	case DW_OP_stack_value:
		machine->is_value = true;
		return true;
	default:
		return combine(machine, op->atom);
	}
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, (uint64_t)op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, (uint64_t)op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		machine->is_value = true;
		return push_register(machine, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	default:
		return transform(machine, op);
	}
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count, struct unwind_state *cursor,
			 uint64_t cfa, uint64_t *result_ret, bool *is_value_ret)
{
	struct machine machine = { .cursor = cursor, .cfa = cfa };
	for (size_t i = 0; i < count; i++)
		if (!execute(&machine, &ops[i]))
			return false;
	if (!machine.depth)
		return false;
	*result_ret = machine.stack[machine.depth - 1];
	*is_value_ret = machine.is_value;
	return true;
}
