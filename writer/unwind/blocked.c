/* Unwinds a blocked thread, of which the kernel tells only the program counter and stack pointer.
 */
#include "writer/unwind/rule_cache.h"
#include "writer/unwind/unwind.h"

/** What a function that aligns its frame, or passes arguments in it, may add to its size. */
#define MOST_FRAME_SLACK 64
/** How far above the stack pointer the frame pointer of a leaf's caller is looked for. */
#define MOST_SKIPPED_FRAME (16 * KIB)

struct walk {
	struct address_space *space;
	uint64_t pc, sp;
	const struct stack_copy *stack;
	struct frame *frames;
	size_t capacity;
	enum unwind_end end;
};

static size_t walk_with_frame_pointer(struct walk *walk, uint64_t fp)
{
	uint64_t registers[UNWIND_MAX_REGISTERS];
	struct stack_copy copy = { registers, walk->stack->bytes, walk->stack->size };
	unwind_set_registers(registers, walk->pc, walk->sp, fp);
	return unwind_stack(walk->space, &copy, walk->frames, walk->capacity, &walk->end);
}

/** Whether only the link register names the caller of the innermost frame. */
static bool is_in_leaf(const struct walk *walk)
{
	const struct cached_rule *cached =
		HAS_LINK_REGISTER ? rule_cache_find(walk->space, walk->pc, false) : NULL;
	return cached && cached->rule.kind == RULE_COMPACT && !cached->rule.return_at;
}

/** Whether a return address lies where the function that was called from there would save it. */
static bool fits_its_callee(const struct walk *walk, size_t at)
{
	uint64_t word, size;
	memcpy(&word, (const char *)walk->stack->bytes + at + WORD_SIZE, WORD_SIZE);
	struct frame call = address_space_locate(walk->space, without_signature(word) - 1);
	uint64_t callee = call.dso ? dso_called_function(call.dso, call.offset, call.dso) : 0;
	return callee && dso_frame_size(call.dso, callee, &size) && size == at;
}

/**
 * Finds how far above the stack pointer a leaf's caller has its frame pointer. Its variables may
 * hold the return addresses of earlier calls. @return false if more than one place would do.
 */
static bool find_skipped_frame(struct walk *walk, uint64_t *size_ret)
{
	size_t end = min_u64(walk->stack->size, MOST_SKIPPED_FRAME), places = 0;
	*size_ret = 0;
	for (size_t at = 0; at + 2 * WORD_SIZE <= end; at += WORD_SIZE) {
		if (!fits_its_callee(walk, at))
			continue;
		walk_with_frame_pointer(walk, walk->sp + at);
		if (walk->end != UNWIND_FAILED) {
			*size_ret = at;
			places++;
		}
	}
	return places <= 1;
}

static size_t walk_without_frame_pointer(struct walk *walk)
{
	size_t count = walk_with_frame_pointer(walk, 0);
	struct frame last = walk->frames[count - 1];
	/* The walk has failed if this frame needs its frame pointer, and no callee has saved that.
	 */
	if (walk->end != UNWIND_FAILED || !last.dso)
		return count;
	uint64_t size;
	bool has_size = count == 1 && is_in_leaf(walk)
				? find_skipped_frame(walk, &size)
				: dso_frame_size(last.dso, last.offset, &size);
	uint64_t bottom = count > 1 ? last.return_slot + WORD_SIZE : walk->sp;
	for (uint64_t slack = 0; has_size && slack <= MOST_FRAME_SLACK; slack += WORD_SIZE) {
		size_t longer = walk_with_frame_pointer(walk, bottom + size + slack);
		if (walk->end == UNWIND_WHOLE ||
		    (walk->end == UNWIND_STACK_CUT && !slack && longer > count + 1))
			return longer;
	}
	walk->end = UNWIND_FAILED;
	return count;
}

/**
 * Puts the frame back that the walk has skipped, if that is of a library's function which the next
 * frame has called. Its name tells a lock from other waits. @return Whether there is one more.
 */
static bool restore_skipped_frame(struct frame *frames, size_t count)
{
	struct dso *library = frames[0].dso;
	uint64_t function = dso_called_function(frames[1].dso, frames[1].offset, library);
	/* Otherwise another library has stood in for that function. */
	if (!function || function == dso_function_start(library, frames[0].offset))
		return false;
	memmove(frames + 2, frames + 1, (count - 1) * sizeof(*frames));
	frames[1] = (struct frame){ .dso = library, .offset = function };
	return true;
}

size_t unwind_blocked(struct address_space *space, uint64_t pc, uint64_t sp,
		      const struct stack_copy *stack, struct frame *frames, size_t capacity,
		      enum unwind_end *end_ret)
{
	struct walk walk = { space, pc, sp, stack, frames, capacity, UNWIND_FAILED };
	size_t count = walk_without_frame_pointer(&walk);
	*end_ret = walk.end;
	bool may_lack_frame = count > 1 && count < capacity && is_in_leaf(&walk);
	return count + (may_lack_frame && restore_skipped_frame(frames, count));
}
