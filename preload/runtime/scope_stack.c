#include "preload/runtime/scope_stack.h"

#include "preload/runtime/ring_pool.h"

/** By slot. Like the ring's mapping, a stack outlives its thread and serves the next owner. */
static struct scope_stack *stacks[SHM_MAX_SLOTS];

struct scope_stack *scope_stack_create(const struct nesting_level *level)
{
	if (level != &self.levels[0])
		return NULL;
	struct scope_stack **stack = &stacks[ring_pool_index(&level->ring)];
	if (!*stack) {
		long memory = map_anonymous(sizeof(**stack));
		if (memory < 0)
			return NULL;
		*stack = (struct scope_stack *)memory;
	}
	memset(*stack, 0, offsetof(struct scope_stack, scopes[1]));
	(*stack)->top = (*stack)->scopes;
	(*stack)->top->kind = SITE_KIND_COUNT;
	level->ring.control->scopes = *stack;
	return *stack;
}

void scope_stack_forget_outer(struct scope_stack *stack)
{
	const size_t forgotten = MAX_OPEN_SCOPES / 2;
	ring_commit(&self.levels[0].ring, 0);
	stack->top -= forgotten;
	memmove(stack->scopes + 1, stack->scopes + 1 + forgotten,
		(size_t)(stack->top - stack->scopes) * sizeof(*stack->top));
	stack->has_forgotten = true;
}
