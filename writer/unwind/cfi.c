/* Rules from DWARF call frame information, which libdw decodes. */
#include <dwarf.h>

#include "base/memory.h"
#include "writer/unwind/expression.h"

/* No operations mean that the register is unchanged (ops is NULL), or undefined. */
struct location {
	Dwarf_Op storage[3], *ops;
	size_t count;
};

static bool locate(Dwarf_Frame *frame, int number, struct location *location)
{
	return !dwarf_frame_register(frame, number, location->storage, &location->ops,
				     &location->count);
}

static bool is_near_cfa(const struct location *location, int16_t *offset_ret)
{
	if (location->count != 2 || location->ops[0].atom != DW_OP_call_frame_cfa ||
	    location->ops[1].atom != DW_OP_plus_uconst)
		return false;
	*offset_ret = (int16_t)location->ops[1].number;
	return *offset_ret == (int64_t)location->ops[1].number;
}

static bool sp_is_cfa(Dwarf_Frame *frame)
{
	struct location sp;
	return locate(frame, REGISTER_SP, &sp) &&
	       (!sp.count || (sp.count == 2 && sp.ops[0].atom == DW_OP_call_frame_cfa &&
			      sp.ops[1].atom == DW_OP_stack_value));
}

static bool compact(Dwarf_Frame *frame, const struct location *pc, struct rule *rule)
{
	Dwarf_Op *cfa;
	size_t count;
	int16_t pc_offset;
	if (!is_near_cfa(pc, &pc_offset) || pc_offset != -WORD_SIZE || !sp_is_cfa(frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
	    cfa->number >= REGISTER_PC || cfa->number2 > INT32_MAX)
		return false;
	*rule = (struct rule){ .kind = RULE_COMPACT,
			       .cfa_register = (uint8_t)cfa->number,
			       .cfa_offset = (int32_t)cfa->number2 };
	for (unsigned i = 0; i < PRESERVED_COUNT; i++) {
		struct location saved;
		if (!locate(frame, preserved_registers[i], &saved))
			return false;
		if (!saved.count)
			continue;
		if (!is_near_cfa(&saved, &rule->saved_at[i]))
			return false;
		rule->saved_mask |= (uint8_t)(1U << i);
	}
	return true;
}

bool cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule_ret)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct location pc;
	bool is_signal;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_info(frame, NULL, NULL, &is_signal) != REGISTER_PC ||
	    !locate(frame, REGISTER_PC, &pc))
		return false;
	if (!pc.count) {
		*rule_ret = (struct rule){ .kind = pc.ops ? RULE_OUTERMOST : RULE_DEAD_END };
	} else if (is_signal || !compact(frame, &pc, rule_ret)) {
		*rule_ret = (struct rule){ .kind = RULE_GENERAL,
					   .flags = is_signal ? RULE_SIGNAL | RULE_TRAMPOLINE : 0,
					   .general = frame };
		frame = NULL;
	}
	return true;
}

/* @param slot_ret Where in memory the value was, or 0. */
static bool recover(const struct location *location, struct unwind_state *cursor, uint64_t cfa,
		    uint64_t *value_ret, uint64_t *slot_ret)
{
	bool is_value;
	uint64_t result;
	*slot_ret = 0;
	if (!expression_evaluate(location->ops, location->count, cursor, cfa, &result, &is_value))
		return false;
	if (is_value) {
		*value_ret = result;
		return true;
	}
	*slot_ret = result;
	return state_read(cursor, result, value_ret);
}

bool cfi_step(const struct rule *rule, struct unwind_state *cursor)
{
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;
	bool is_value;
	if (dwarf_frame_cfa(rule->general, &ops, &count) ||
	    !expression_evaluate(ops, count, cursor, 0, &cfa, &is_value))
		return false;

	uint64_t caller[REGISTER_COUNT];
	memcpy(caller, cursor->registers, sizeof(caller));
	caller[REGISTER_SP] = cfa;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct location location;
		uint64_t value, slot;
		if (!locate(rule->general, number, &location))
			return false;
		if (!location.count)
			continue;
		bool found = recover(&location, cursor, cfa, &value, &slot);
		if (number == REGISTER_PC || number == REGISTER_SP) {
			if (!found)
				return false;
			if (number == REGISTER_PC)
				cursor->return_slot = slot;
		} else if (!found || (slot >= cfa && !(rule->flags & RULE_SIGNAL))) {
			/* A slot outside the frame is stale: the epilogue restored the register. */
			continue;
		}
		caller[number] = value;
	}
	if (!(rule->flags & RULE_SIGNAL) && caller[REGISTER_SP] < cursor->registers[REGISTER_SP])
		return false;
	memcpy(cursor->registers, caller, sizeof(caller));
	cursor->missed = 0;
	return true;
}
