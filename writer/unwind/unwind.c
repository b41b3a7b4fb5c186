/* The walk itself. Nearly every step is one look into the site cache and one compact rule. */
#include "writer/unwind/address_space.h"

/* An address further than this beyond the copy is taken for garbage, or for another stack. */
#define PLAUSIBLE_FRAME_SIZE (UINT64_C(1) << 31)
#define PLAUSIBLE_GUESS_SIZE (64 * KIB)

static bool fill_site(struct address_space *space, struct site *site, uint64_t pc, bool after_call)
{
	struct frame frame = address_space_locate(space, pc - after_call);
	if (!frame.module)
		return false;
	site->module = frame.module;
	site->rule = module_find_rule(frame.module, frame.offset, after_call);
	if (after_call && address_space_find(space, pc - 1)->has_trampolines)
		site->rule = (struct rule){ .kind = RULE_ONE_WORD };
	site->offset = frame.offset + (after_call && site->rule.flags & RULE_TRAMPOLINE);
	return true;
}

/* @return NULL for an address in no mapping. Valid until the next call. */
static inline const struct site *find_site(struct address_space *space, uint64_t pc,
					   bool after_call)
{
	uint64_t context = space->generation << 1 | after_call;
	uint64_t hash = (pc + context) * 0x9e3779b97f4a7c15;
	struct site *site = &space->unwinder->sites[hash >> (64 - SITE_CACHE_BITS)];
	if (likely(site->pc == pc && site->context == context))
		return site;
	if (!fill_site(space, site, pc, after_call))
		return NULL;
	site->pc = pc;
	site->context = context;
	return site;
}

static inline bool step_compact(const struct rule *rule, struct unwind_state *cursor)
{
	uint64_t *registers = cursor->registers;
	uint64_t sp = registers[REGISTER_SP];
	uint64_t cfa = registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	if (cfa <= sp || !state_read(cursor, cfa - WORD_SIZE, &registers[REGISTER_PC]))
		return false;
	for (unsigned mask = rule->saved_mask; mask; mask &= mask - 1) {
		int i = __builtin_ctz(mask);
		uint64_t slot = cfa + (uint64_t)rule->saved_at[i];
		/* Compilers leave the rule in force after an epilogue has popped the register. */
		if (slot >= sp && !state_read(cursor, slot, &registers[preserved_registers[i]]))
			return false;
	}
	registers[REGISTER_SP] = cfa;
	cursor->return_slot = cfa - WORD_SIZE;
	return true;
}

static bool step_frame_pointer(struct unwind_state *cursor)
{
	static const struct rule rule = { .kind = RULE_COMPACT,
					  .cfa_register = REGISTER_FP,
					  .cfa_offset = 2 * WORD_SIZE,
					  .saved_mask = 1U << PRESERVED_FP,
					  .saved_at[PRESERVED_FP] = -2 * WORD_SIZE };
	uint64_t fp = cursor->registers[REGISTER_FP];
	return fp % WORD_SIZE == 0 && fp >= cursor->registers[REGISTER_SP] &&
	       step_compact(&rule, cursor);
}

static bool step_one_word(struct unwind_state *cursor)
{
	static const struct rule rule = { .kind = RULE_COMPACT,
					  .cfa_register = REGISTER_SP,
					  .cfa_offset = 2 * WORD_SIZE };
	if (cursor->registers[REGISTER_FP] == cursor->registers[REGISTER_SP])
		return step_frame_pointer(cursor);
	return step_compact(&rule, cursor);
}

static inline bool step(const struct rule *rule, struct unwind_state *cursor)
{
	if (likely(rule->kind == RULE_COMPACT))
		return step_compact(rule, cursor);
	if (rule->kind == RULE_GENERAL)
		return cfi_step(rule, cursor);
	if (rule->kind == RULE_ONE_WORD)
		return step_one_word(cursor);
	return rule->kind == RULE_FRAME_POINTER && step_frame_pointer(cursor);
}

static bool is_outermost(const struct rule *rule, const struct unwind_state *cursor)
{
	return rule->kind == RULE_OUTERMOST ||
	       (rule->flags & RULE_AFTER_CLONE && !cursor->registers[REGISTER_RESULT]);
}

static enum unwind_end explain_failure(const struct rule *rule, const struct unwind_state *cursor)
{
	/* After a handler on an alternate stack, the stack pointer is far from the copy. */
	bool is_trusted = rule->kind != RULE_FRAME_POINTER &&
			  cursor->registers[REGISTER_SP] - cursor->start <= cursor->size;
	uint64_t reach = cursor->size + (is_trusted ? PLAUSIBLE_FRAME_SIZE : PLAUSIBLE_GUESS_SIZE);
	return cursor->missed && cursor->missed - cursor->start < reach ? UNWIND_STACK_CUT
									: UNWIND_FAILED;
}

size_t unwind_stack(struct address_space *space, const struct stack_copy *stack,
		    struct frame *frames, size_t capacity, enum unwind_end *end_ret)
{
	struct unwind_state cursor = { .bytes = stack->bytes, .size = stack->size };
	arch_load_registers(cursor.registers, stack->registers);
	cursor.start = cursor.registers[REGISTER_SP];
	*end_ret = UNWIND_FAILED;

	const struct site *site = find_site(space, cursor.registers[REGISTER_PC], false);
	if (!site) {
		frames[0] = (struct frame){ .offset = cursor.registers[REGISTER_PC] };
		return 1;
	}
	frames[0] = (struct frame){ .module = site->module, .offset = site->offset };
	for (size_t count = 1;; count++) {
		if (unlikely(is_outermost(&site->rule, &cursor))) {
			*end_ret = UNWIND_WHOLE;
			return count;
		}
		if (unlikely(count >= capacity))
			return count;
		if (unlikely(!step(&site->rule, &cursor))) {
			*end_ret = explain_failure(&site->rule, &cursor);
			return count;
		}
		/* What lies in no executable mapping is no return address, so it makes no frame. */
		uint64_t pc = cursor.registers[REGISTER_PC];
		site = find_site(space, pc, !(site->rule.flags & RULE_SIGNAL));
		if (unlikely(!site))
			return count;
		frames[count] =
			(struct frame){ site->module, site->offset, cursor.return_slot, pc };
	}
}

size_t unwind_chain(struct address_space *space, const uint64_t *addresses, size_t count,
		    struct frame *frames, enum unwind_end *end_ret)
{
	*end_ret = UNWIND_FAILED;
	frames[0] = (struct frame){ .offset = addresses[0] };
	for (size_t i = 0; i < count; i++) {
		const struct site *site = find_site(space, addresses[i], i > 0);
		if (!site)
			return max_u64(i, 1);
		frames[i] = (struct frame){ .module = site->module, .offset = site->offset };
		if (site->rule.kind == RULE_OUTERMOST) {
			*end_ret = UNWIND_WHOLE;
			return i + 1;
		}
	}
	return count;
}
