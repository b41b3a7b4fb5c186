#include "writer/symbols/traits.h"

/* Unoptimized code keeps every variable in its frame. */
#define LEAST_SHARE_IN_FRAME 0.2
/* A loop with fewer does too little to gain from vectors. */
#define FEWEST_OPERATIONS 2
#define FEWEST_OPERATIONS_WITHOUT_ARRAYS 4
#define FEWEST_ITERATIONS 16

/** Whether the code from there to the next branch uses a value that it has found in a register. */
static bool needs_registers(const decoded_list *function, uint64_t address)
{
	register_set known = frame_registers;
	array_for_each (decoded, function) {
		if (decoded->address < address)
			continue;
		struct instruction instruction;
		instruction_parse(decoded, &instruction);
		if (instruction.reads & ~known)
			return true;
		known |= instruction.writes;
		if (is_branch(decoded))
			break;
	}
	return false;
}

/* An optimizer puts a value into the frame only once it has run out of registers. */
bool is_unoptimized(const decoded_list *function)
{

	AUTO_ARRAY ARRAY(int64_t) slots = { 0 };
	size_t in_frame = 0;
	bool loads_again = false;
	array_for_each (decoded, function) {
		struct instruction instruction;
		instruction_parse(decoded, &instruction);
		uint64_t target = jump_target(decoded);
		if (instruction.writes & last_registers ||
		    (target && target <= decoded->address && needs_registers(function, target)))
			return false;
		if (is_branch(decoded))
			slots.count = 0;
		if (!instruction.uses_variable)
			continue;
		in_frame++;
		array_for_each (slot, &slots)
			loads_again |= *slot == instruction.memory.number && !instruction.stores;
		array_append(&slots, instruction.memory.number);
	}
	return loads_again && (double)in_frame >= LEAST_SHARE_IN_FRAME * (double)function->count;
}

struct loop {
	struct instruction *items;
	size_t count;
	register_set written,
		carried;	/**< A carried one brings a value from the iteration before. */
	register_set irregular; /**< Written otherwise than by adding a constant. */
	int64_t steps[REGISTERS];
};

static void follow_registers(struct loop *loop)
{
	register_set read_first = 0;
	array_for_each (instruction, loop) {
		read_first |= instruction->reads & ~loop->written;
		loop->written |= instruction->writes;
		loop->irregular |= instruction->writes & ~only(instruction->counter);
		if (instruction->counter != NO_REGISTER)
			loop->steps[instruction->counter] += instruction->step;
	}
	loop->carried = read_first & loop->written;
}

static bool carries_only_sums(const struct loop *loop)
{
	for (int number = 0; number < REGISTERS; number++) {
		if (!(loop->carried & loop->irregular & only(number)))
			continue;
		array_for_each (instruction, loop)
			if ((instruction->reads | instruction->writes) & only(number) &&
			    !(instruction->accumulates && instruction->writes == only(number)))
				return false;
	}
	return true;
}

static int64_t stride_of(const struct loop *loop, const struct operand *memory)
{
	return (memory->base == NO_REGISTER ? 0 : loop->steps[memory->base]) +
	       (memory->index == NO_REGISTER ? 0 : loop->steps[memory->index] * memory->scale);
}

/** Whether an access takes the neighbouring element each time, and none that another one stores. */
static bool is_independent(const struct loop *loop, const struct instruction *access)
{
	const struct operand *own = &access->memory;
	int64_t stride = llabs(stride_of(loop, own)), lowest = own->number, highest = own->number;
	if ((only(own->base) | only(own->index)) & loop->irregular || (!stride && access->stores))
		return false;
	bool array_is_stored = false, element_is_stored = false;
	array_for_each (other, loop) {
		if (!other->memory.is_memory || other->memory.base != own->base ||
		    other->memory.index != own->index)
			continue;
		lowest = other->memory.number < lowest ? other->memory.number : lowest;
		highest = other->memory.number > highest ? other->memory.number : highest;
		array_is_stored |= other->stores;
		element_is_stored |= other->stores && other->memory.number == own->number;
	}
	/* An unrolled loop takes several elements in each pass. */
	return stride <= highest - lowest + own->size && (element_is_stored || !array_is_stored);
}

static bool is_known_to_be_short(const struct loop *loop)
{
	array_for_each (instruction, loop) {
		if (instruction->counter != NO_REGISTER && instruction->limit > 0 &&
		    instruction->limit < FEWEST_ITERATIONS * loop->steps[instruction->counter])
			return true;
	}
	return false;
}

enum code_trait judge_loop(const decoded_list *decoded)
{
	AUTO_FREE struct instruction *instructions = xcalloc(decoded->count, sizeof(*instructions));
	struct loop loop = { instructions, .count = decoded->count };
	for (size_t i = 0; i < loop.count; i++)
		instruction_parse(&decoded->items[i], &instructions[i]);
	follow_registers(&loop);
	size_t operations = 0, elements = 0;
	bool divides = false;
	array_for_each (instruction, &loop) {
		if (instruction->arithmetic == PACKED_ARITHMETIC ||
		    (instruction->memory.is_memory && !is_independent(&loop, instruction)))
			return CODE_PLAIN;
		if (instruction->arithmetic == SCALAR_ARITHMETIC)
			operations += instruction->is_fused ? 2 : 1;
		divides |= instruction->divides;
		elements += instruction->memory.is_memory && stride_of(&loop, &instruction->memory);
	}
	if (!carries_only_sums(&loop) || is_known_to_be_short(&loop))
		return CODE_PLAIN;
	if (divides)
		return CODE_SCALAR_DIVISION;
	/* With fewer operations than elements, the memory may well be what sets the pace. */
	if (operations <
	    max_u64(elements, elements ? FEWEST_OPERATIONS : FEWEST_OPERATIONS_WITHOUT_ARRAYS))
		return CODE_PLAIN;
	return loop.carried & loop.irregular ? CODE_SCALAR_REDUCTION : CODE_SCALAR_LOOP;
}
