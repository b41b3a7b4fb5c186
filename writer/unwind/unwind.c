/* The walk itself. Nearly every step is one look into the cache and one compact rule. */
#include "writer/unwind/unwind.h"

#include "writer/unwind/rule_cache.h"

/* An address further than this beyond the copy is taken for garbage, or for another stack. */
#define PLAUSIBLE_FRAME_SIZE (UINT64_C(1) << 31)
#define PLAUSIBLE_GUESS_SIZE (64 * KIB)

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
	unwinder->dsos = dso_set_create();
	unwinder->rules = rule_cache_create();
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_cache_destroy(unwinder->rules);
	dso_set_destroy(unwinder->dsos);
	free(unwinder);
}

void unwind_set_registers(uint64_t *registers, uint64_t pc, uint64_t sp, uint64_t fp)
{
	memset(registers, 0, REGISTER_COUNT * sizeof(*registers));
	/* A result of 0 would make a thread that waits in clone the new one. */
	registers[position_in_sample(REGISTER_RESULT)] = 1;
	registers[position_in_sample(REGISTER_PC)] = pc;
	registers[position_in_sample(REGISTER_SP)] = sp;
	registers[position_in_sample(REGISTER_FP)] = fp;
}

/* unw_apply_reg_state() would do the same, but takes 120 ns a frame instead of 10. */
static inline bool step_compact(const struct rule *rule, struct unwind_state *state)
{
	uint64_t *registers = state->registers;
	uint64_t sp = registers[REGISTER_SP];
	uint64_t cfa = registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	if (HAS_LINK_REGISTER && state->sp_is_too_low && rule->saved_mask & 1U << PRESERVED_FP)
		cfa = registers[REGISTER_FP] - (uint64_t)rule->saved_at[PRESERVED_FP];
	state->sp_is_too_low = false;
	state->return_slot = rule->return_at ? cfa + (uint64_t)rule->return_at : 0;
	if (HAS_LINK_REGISTER && !rule->return_at)
		registers[REGISTER_PC] = registers[REGISTER_RETURN];
	else if (cfa <= sp ||
		 !stack_memory_read(&state->stack, state->return_slot, &registers[REGISTER_PC]))
		return false;
	for (unsigned mask = rule->saved_mask; mask; mask &= mask - 1) {
		int i = __builtin_ctz(mask);
		uint64_t slot = cfa + (uint64_t)rule->saved_at[i];
		/* Compilers leave the rule in force after an epilogue has popped the register. */
		if (slot >= sp &&
		    !stack_memory_read(&state->stack, slot, &registers[preserved_registers[i]]))
			return false;
	}
	registers[REGISTER_SP] = cfa;
	return true;
}

static bool step_frame_pointer(struct unwind_state *state)
{
	static const struct rule rule = { .kind = RULE_COMPACT,
					  .cfa_register = REGISTER_FP,
					  .cfa_offset = 2 * WORD_SIZE,
					  .return_at = -WORD_SIZE,
					  .saved_mask = 1U << PRESERVED_FP,
					  .saved_at[PRESERVED_FP] = -2 * WORD_SIZE };
	uint64_t fp = state->registers[REGISTER_FP];
	if (fp % WORD_SIZE || fp < state->registers[REGISTER_SP] || !step_compact(&rule, state))
		return false;
	state->sp_is_too_low = true;
	return true;
}

static bool step_signal_frame(struct unwind_state *state)
{
	uint64_t saved = state->registers[REGISTER_SP] + SIGNAL_REGISTERS_AT;
	if (state->sp_is_too_low)
		return false;
	state->return_slot = saved + (uint64_t)REGISTER_PC * WORD_SIZE;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		if (!stack_memory_read(&state->stack, saved + i * WORD_SIZE, &state->registers[i]))
			return false;
	return true;
}

/* Python makes its trampolines at run time, without a table and maybe without a frame pointer. */
static bool step_one_word(struct unwind_state *state)
{
	if (state->registers[REGISTER_FP] == state->registers[REGISTER_SP])
		return step_frame_pointer(state);
	struct rule rule = rule_of_frame_size(2 * WORD_SIZE);
	return step_compact(&rule, state);
}

static inline bool step(const struct rule *rule, struct unwind_state *state)
{
	/* Of a blocked thread, the link register is unknown. The caller's frame is then skipped. */
	if (HAS_LINK_REGISTER && rule->kind == RULE_COMPACT && !rule->return_at &&
	    !state->registers[REGISTER_RETURN])
		return step_frame_pointer(state);
	if (likely(rule->kind == RULE_COMPACT))
		return step_compact(rule, state);
	if (rule->kind == RULE_SIGNAL_FRAME)
		return step_signal_frame(state);
	if (rule->kind == RULE_GENERAL)
		return cfi_step(rule, state);
	if (rule->kind == RULE_ONE_WORD)
		return step_one_word(state);
	return rule->kind == RULE_FRAME_POINTER && step_frame_pointer(state);
}

static bool is_outermost(const struct rule *rule, const struct unwind_state *state)
{
	return rule->kind == RULE_OUTERMOST ||
	       (rule->flags & RULE_AFTER_CLONE && !state->registers[REGISTER_RESULT]);
}

/** @param was_called Whether the copy holds a return address into the frame that has failed. */
static enum unwind_end explain_failure(const struct rule *rule, const struct unwind_state *state,
				       bool was_called)
{
	const struct stack_memory *stack = &state->stack;
	/*
	 * After a handler on an alternate stack, the stack pointer is far from the copy. On Arm it
	 * is so after a large frame too, whose return address comes first.
	 */
	bool is_trusted = rule->kind != RULE_FRAME_POINTER &&
			  (state->registers[REGISTER_SP] - stack->start <= stack->contents.size ||
			   (HAS_LINK_REGISTER && was_called));
	uint64_t reach =
		stack->contents.size + (is_trusted ? PLAUSIBLE_FRAME_SIZE : PLAUSIBLE_GUESS_SIZE);
	return stack->missed && stack->missed - stack->start < reach ? UNWIND_STACK_CUT
								     : UNWIND_FAILED;
}

size_t unwind_stack(struct address_space *space, const struct stack_copy *stack,
		    struct frame *frames, size_t capacity, enum unwind_end *end_ret)
{
	struct unwind_state state = { .stack.contents = { .bytes = stack->bytes,
							  .size = stack->size } };
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		state.registers[i] = stack->registers[position_in_sample(i)];
	state.stack.start = state.registers[REGISTER_SP];
	*end_ret = UNWIND_FAILED;

	const struct cached_rule *cached =
		rule_cache_find(space, state.registers[REGISTER_PC], false);
	if (!cached) {
		frames[0] = (struct frame){ .offset = state.registers[REGISTER_PC] };
		return 1;
	}
	frames[0] = (struct frame){ .dso = cached->dso, .offset = cached->offset };
	bool after_call = false;
	for (size_t count = 1;; count++) {
		if (unlikely(is_outermost(&cached->rule, &state))) {
			*end_ret = UNWIND_WHOLE;
			return count;
		}
		if (unlikely(count >= capacity))
			return count;
		if (unlikely(!step(&cached->rule, &state))) {
			*end_ret = explain_failure(&cached->rule, &state,
						   after_call && frames[count - 1].return_slot);
			return count;
		}
		/* What lies in no executable mapping is no return address, so it makes no frame. */
		uint64_t word = state.registers[REGISTER_PC];
		after_call = !(cached->rule.flags & RULE_SIGNAL);
		if (HAS_LINK_REGISTER && after_call)
			state.registers[REGISTER_RETURN] = 0;
		state.registers[REGISTER_PC] = without_signature(word);
		cached = rule_cache_find(space, state.registers[REGISTER_PC], after_call);
		if (unlikely(!cached))
			return count;
		frames[count] = (struct frame){ .dso = cached->dso,
						.offset = cached->offset,
						.return_slot = state.return_slot,
						.return_address = word };
	}
}

size_t unwind_chain(struct address_space *space, const uint64_t *addresses, size_t count,
		    struct frame *frames, enum unwind_end *end_ret)
{
	*end_ret = UNWIND_FAILED;
	frames[0] = (struct frame){ .offset = addresses[0] };
	for (size_t i = 0; i < count; i++) {
		const struct cached_rule *cached = rule_cache_find(space, addresses[i], i > 0);
		if (!cached)
			return max_u64(i, 1);
		frames[i] = (struct frame){ .dso = cached->dso, .offset = cached->offset };
		if (cached->rule.kind == RULE_OUTERMOST) {
			*end_ret = UNWIND_WHOLE;
			return i + 1;
		}
	}
	return count;
}
