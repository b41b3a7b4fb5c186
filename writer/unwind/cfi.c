/* Rules from DWARF call frame information, which libunwind decodes and evaluates. */
#include <dwarf.h>
#include <errno.h>
#include <signal.h>

#include "base/log.h"
#include "writer/unwind/rule.h"

#define LANDING_PAD_SIZE 4

enum {
	CFA_REGISTER_COLUMN = TABLE_REGISTER_COUNT,
	CFA_OFFSET_COLUMN,
	COLUMN_COUNT
};

enum column_kind {
	COLUMN_UNDEFINED,
	COLUMN_SAME,
	COLUMN_AT_OFFSET,
	COLUMN_IN_REGISTER,
	COLUMN_AT_EXPRESSION,
	COLUMN_IS_EXPRESSION,
	COLUMN_IS_CFA,
};

/*
 * The state that unw_reg_states_iterate() hands out: libunwind's dwarf_reg_state, which is private
 * but the same from 1.3 to 1.8. It is read here because libunwind crashes on some damaged states,
 * and because unw_apply_reg_state() is too slow to call for every frame.
 */
struct row {
	unw_word_t return_address_column;
	uint8_t kinds[COLUMN_COUNT];
	unw_word_t values[COLUMN_COUNT];
};

struct cfi_rule {
	const struct cfi_table *table;
	struct row row;
};

struct row_search {
	uint64_t address;
	struct row row;
};

static _Thread_local bool is_decoding;

/*
 * libunwind blocks all signals around each of its allocations, in case a handler unwinds too. None
 * does in the writer, and those system calls would be two thirds of the cost of a new address.
 */
__attribute__((visibility("default"))) int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	int error = is_decoding ? 0 : pthread_sigmask(how, set, old);
	if (!error)
		return 0;
	errno = error;
	return -1;
}

static int take_row(void *context, void *row, size_t size, unw_word_t start, unw_word_t end)
{
	static bool has_warned;
	struct row_search *search = context;
	if (size != sizeof(search->row)) {
		if (!has_warned)
			log_warning(
				"call stacks are incomplete; build lo2s with libunwind 1.3 to 1.8");
		has_warned = true;
		return -UNW_EBADVERSION;
	}
	if (search->address < start || search->address >= end)
		return 0;
	memcpy(&search->row, row, size);
	/* Vector registers lead to no caller, and SVE's have expressions that libunwind lacks. */
	for (int column = REGISTER_COUNT; column < CFA_REGISTER_COLUMN; column++)
		search->row.kinds[column] = COLUMN_SAME;
	return -UNW_ESTOPUNWIND;
}

/* A division can raise SIGFPE in libunwind, and a jump can lead to one. Compilers use neither. */
static bool is_safe_expression(const struct cfi_table *table, uint64_t address)
{
	struct cursor rest = cursor_from(table->entries, address - table->entries_address);
	uint64_t size = cursor_number(&rest, 1); /* No real one needs a second byte of LEB128. */
	struct cursor expression = cursor_take(&rest, size);
	if (!size || size & 0x80 || expression.size < size)
		return false;
	while (expression.size) {
		uint64_t operation = cursor_number(&expression, 1);
		switch (operation) {
		case DW_OP_const1u ... DW_OP_const8s:
			cursor_take(&expression, 1U << (operation - DW_OP_const1u) / 2);
			break;
		case DW_OP_constu:
		case DW_OP_consts:
		case DW_OP_plus_uconst:
		case DW_OP_breg0 ... DW_OP_breg31:
			cursor_leb128(&expression, false);
			break;
		case DW_OP_deref:
		case DW_OP_dup ... DW_OP_over:
		case DW_OP_swap:
		case DW_OP_and:
		case DW_OP_minus:
		case DW_OP_mul ... DW_OP_plus:
		case DW_OP_shl ... DW_OP_xor:
		case DW_OP_eq ... DW_OP_ne:
		case DW_OP_lit0 ... DW_OP_lit31:
			break;
		default:
			return false;
		}
	}
	return true;
}

/* libunwind uses a row's register numbers as indexes without a check. */
static bool is_safe_row(const struct cfi_table *table, const struct row *row)
{
	for (int column = 0; column <= CFA_REGISTER_COLUMN; column++) {
		uint8_t kind = row->kinds[column];
		if (kind == COLUMN_IN_REGISTER && row->values[column] >= REGISTER_COUNT)
			return false;
		if ((kind == COLUMN_AT_EXPRESSION || kind == COLUMN_IS_EXPRESSION) &&
		    !is_safe_expression(table, row->values[column]))
			return false;
	}
	return row->return_address_column < REGISTER_COUNT &&
	       (HAS_LINK_REGISTER || row->return_address_column == REGISTER_PC) &&
	       row->kinds[CFA_REGISTER_COLUMN] != COLUMN_SAME;
}

/* @return false if the row does not fit a RULE_COMPACT. */
static bool make_compact(const struct row *row, struct rule *rule)
{
	if (row->kinds[CFA_REGISTER_COLUMN] != COLUMN_IN_REGISTER ||
	    row->values[CFA_REGISTER_COLUMN] == REGISTER_PC ||
	    row->values[CFA_OFFSET_COLUMN] > INT32_MAX)
		return false;
	bool is_saved = row->kinds[REGISTER_RETURN] != COLUMN_SAME;
	int64_t return_at = is_saved ? (int64_t)row->values[REGISTER_RETURN] : 0;
	if (row->return_address_column != REGISTER_RETURN ||
	    (is_saved && (row->kinds[REGISTER_RETURN] != COLUMN_AT_OFFSET || return_at >= 0 ||
			  return_at != (frame_offset)return_at)))
		return false;
	if (row->kinds[REGISTER_SP] != COLUMN_SAME && row->kinds[REGISTER_SP] != COLUMN_IS_CFA)
		return false;
	*rule = (struct rule){ .kind = RULE_COMPACT,
			       .cfa_register = (uint8_t)row->values[CFA_REGISTER_COLUMN],
			       .cfa_offset = (int32_t)row->values[CFA_OFFSET_COLUMN],
			       .return_at = (frame_offset)return_at };
	for (unsigned i = 0; i < PRESERVED_COUNT; i++) {
		uint8_t kind = row->kinds[preserved_registers[i]];
		int64_t offset = (int64_t)row->values[preserved_registers[i]];
		if (kind == COLUMN_SAME || kind == COLUMN_UNDEFINED)
			continue;
		if (kind != COLUMN_AT_OFFSET || offset != (frame_offset)offset)
			return false;
		rule->saved_at[i] = (frame_offset)offset;
		rule->saved_mask |= (uint8_t)(1U << i);
	}
	return true;
}

static bool find_row(const struct cfi_table *table, uint64_t address, struct row *row_ret,
		     bool *is_signal_ret)
{
	const uint64_t registers[REGISTER_COUNT] = { [REGISTER_PC] = address };
	struct cfi_target target = { .table = table,
				     .registers = registers,
				     .register_count = REGISTER_COUNT };
	struct row_search search = { .address = address };
	unw_cursor_t cursor;
	if (!table->index.size || !cfi_target_begin(&target, &cursor))
		return false;
	is_decoding = true;
	int result = unw_reg_states_iterate(&cursor, take_row, &search);
	is_decoding = false;
	if (result != -UNW_ESTOPUNWIND || !is_safe_row(table, &search.row))
		return false;
	*row_ret = search.row;
	*is_signal_ret = unw_is_signal_frame(&cursor) > 0;
	return true;
}

/* On Arm, the PLT pushes two words for glibc's lazy binding, whose table leaves them to the caller.
 */
static bool omits_pushed_words(const struct row *row)
{
	return row->kinds[CFA_REGISTER_COLUMN] == COLUMN_IN_REGISTER &&
	       row->values[CFA_REGISTER_COLUMN] == REGISTER_SP &&
	       row->kinds[REGISTER_RETURN] == COLUMN_AT_OFFSET &&
	       row->values[REGISTER_RETURN] == WORD_SIZE;
}

static void include_pushed_words(struct row *row)
{
	const unw_word_t size = 2 * (unw_word_t)WORD_SIZE;
	for (int column = 0; column < REGISTER_COUNT; column++) {
		if (row->kinds[column] == COLUMN_AT_OFFSET)
			row->values[column] -= size;
	}
	row->values[CFA_OFFSET_COLUMN] += size;
	if (!row->values[CFA_OFFSET_COLUMN])
		row->kinds[REGISTER_RETURN] = COLUMN_SAME;
}

/* glibc's assembly for Arm states how a function was entered only after its landing pad. */
static void look_past_landing_pad(const struct cfi_table *table, uint64_t address, struct row *row)
{
	struct row next;
	bool is_signal;
	if (cfi_table_find_function(table, address) == address &&
	    find_row(table, address + LANDING_PAD_SIZE, &next, &is_signal) &&
	    (next.kinds[REGISTER_RETURN] == COLUMN_UNDEFINED ||
	     (omits_pushed_words(&next) && !next.values[CFA_OFFSET_COLUMN])))
		*row = next;
}

bool cfi_find_rule(const struct cfi_table *table, uint64_t address, struct rule *rule_ret)
{
	struct row row;
	bool is_signal;
	if (!find_row(table, address, &row, &is_signal))
		return false;
	if (HAS_LINK_REGISTER && !is_signal) {
		look_past_landing_pad(table, address, &row);
		if (omits_pushed_words(&row))
			include_pushed_words(&row);
	}
	uint8_t return_kind = row.kinds[row.return_address_column];
	if (return_kind == COLUMN_UNDEFINED) {
		*rule_ret = (struct rule){ .kind = RULE_OUTERMOST };
	} else if (!HAS_LINK_REGISTER && return_kind == COLUMN_SAME) {
		*rule_ret = (struct rule){ .kind = RULE_DEAD_END };
	} else if (is_signal || !make_compact(&row, rule_ret)) {
		*rule_ret = (struct rule){ .kind = RULE_GENERAL,
					   .flags = is_signal ? RULE_SIGNAL | RULE_TRAMPOLINE : 0,
					   .general = xcalloc(1, sizeof(struct cfi_rule)) };
		*rule_ret->general = (struct cfi_rule){ .table = table, .row = row };
	}
	return true;
}

/* @return Where on the stack the caller's register was saved, or 0. */
static uint64_t find_slot(unw_cursor_t *cursor, const struct row *row, int number)
{
	unw_save_loc_t location;
	if (row->kinds[number] != COLUMN_AT_OFFSET && row->kinds[number] != COLUMN_AT_EXPRESSION)
		return 0;
	if (unw_get_save_loc(cursor, number, &location) || location.type != UNW_SLT_MEMORY)
		return 0;
	return location.u.addr;
}

bool cfi_step(const struct rule *rule, struct unwind_state *state)
{
	struct row *row = &rule->general->row;
	struct cfi_target target = { .table = rule->general->table,
				     .registers = state->registers,
				     .register_count = REGISTER_COUNT,
				     .stack = &state->stack };
	unw_cursor_t cursor;
	unw_word_t cfa;
	if (!cfi_target_begin(&target, &cursor) || unw_apply_reg_state(&cursor, row) < 0 ||
	    unw_get_reg(&cursor, UNW_REG_SP, &cfa))
		return false;

	bool is_signal = rule->flags & RULE_SIGNAL;
	int return_column = (int)row->return_address_column;
	uint64_t caller[REGISTER_COUNT];
	memcpy(caller, state->registers, sizeof(caller));
	for (int number = 0; number < REGISTER_COUNT; number++) {
		/* A slot outside the frame is stale: the epilogue has restored the register. */
		bool is_stale = !is_signal && number != return_column &&
				find_slot(&cursor, row, number) >= cfa;
		if (row->kinds[number] != COLUMN_SAME && !is_stale)
			unw_get_reg(&cursor, number, &caller[number]);
	}
	/* libunwind always takes the CFA for the stack pointer; longjmp and setcontext do not. */
	uint64_t sp_slot = find_slot(&cursor, row, REGISTER_SP);
	caller[REGISTER_SP] = cfa;
	if (row->kinds[REGISTER_SP] == COLUMN_IN_REGISTER)
		caller[REGISTER_SP] = state->registers[row->values[REGISTER_SP]];
	else if (sp_slot && !stack_memory_read(&state->stack, sp_slot, &caller[REGISTER_SP]))
		return false;
	if (!is_signal && caller[REGISTER_SP] < state->registers[REGISTER_SP])
		return false;
	caller[REGISTER_PC] = caller[return_column];
	memcpy(state->registers, caller, sizeof(caller));
	state->sp_is_too_low = false;
	state->return_slot = find_slot(&cursor, row, return_column);
	state->stack.missed = 0;
	return true;
}
