#include "writer/symbols/x86_64_traits.h"

#include <ctype.h>

#include "base/strings.h"

#define MOST_OPERANDS 4
#define NO_REGISTER (-1)
/* Unoptimized code keeps every variable in its frame. */
#define LEAST_SHARE_IN_FRAME 0.2
/* A loop with fewer does too little to gain from vectors. */
#define FEWEST_OPERATIONS 2
#define FEWEST_OPERATIONS_WITHOUT_ARRAYS 4
#define FEWEST_ITERATIONS 16

enum {
	RSP = 4,
	RBP = 5,
	FIRST_VECTOR = 16,
	REGISTERS = FIRST_VECTOR + 32,
};

typedef uint64_t register_set;

struct operand {
	bool is_memory;
	int base, index;       /**< A register is a base. */
	int64_t scale, number; /**< That is an immediate or a displacement. */
	int64_t size;
};

struct instruction {
	const char *name; /**< Without the v of AVX. */
	struct operand operands[MOST_OPERANDS];
	size_t count;
	register_set reads, writes;
	const struct operand *memory; /**< NULL if it touches none. */
	bool stores;
};

static register_set only(int number)
{
	return number == NO_REGISTER ? 0 : UINT64_C(1) << number;
}

/** All parts of a register have its number. */
static int register_number(const char *word, size_t length)
{
	static const char names[][5][4] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
		{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsp", "esp", "sp", "spl" },	    { "rbp", "ebp", "bp", "bpl" },
		{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
	};
	if (length > 3 && starts_with(word + 1, "mm") && isdigit((unsigned char)word[3]))
		return FIRST_VECTOR + (int)strtol(word + 3, NULL, 10) % 32;
	if (*word == 'r' && isdigit((unsigned char)word[1]))
		return (int)strtol(word + 1, NULL, 10) % FIRST_VECTOR;
	for (size_t i = 0; length < sizeof(**names) && i < COUNT_OF(names); i++)
		for (size_t j = 0; j < COUNT_OF(*names); j++)
			if (!strncmp(word, names[i][j], length) && !names[i][j][length])
				return (int)i;
	return NO_REGISTER;
}

/** Reads one like "qword ptr [rsi + rax*8 - 0x10]". @return Where the next begins. */
static const char *parse_operand(const char *text, struct operand *operand)
{
	*operand = (struct operand){ .base = NO_REGISTER, .index = NO_REGISTER, .scale = 1 };
	operand->size = starts_with(text, "dword") ? 4 : 8;
	for (char sign = '+'; *text && *text != ',';) {
		size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
		int number = length ? register_number(text, length) : NO_REGISTER;
		if (!length) {
			operand->is_memory |= *text == '[';
			if (*text != ' ')
				sign = *text;
		} else if (number != NO_REGISTER) {
			*(operand->base == NO_REGISTER && text[length] != '*' ? &operand->base
									      : &operand->index) =
				number;
		} else if (isdigit((unsigned char)*text)) {
			uint64_t value = strtoull(text, NULL, 0);
			*(sign == '*' ? &operand->scale : &operand->number) =
				(int64_t)(sign == '-' ? -value : value);
		}
		text += max_u64(length, 1);
	}
	return text + strspn(text, ", ");
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

#define IS_ONE_OF(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static void parse(const struct decoded *decoded, struct instruction *ret)
{
	const char *name = decoded->mnemonic + (*decoded->mnemonic == 'v');
	*ret = (struct instruction){ .name = name };
	for (const char *text = decoded->operands; *text && ret->count < MOST_OPERANDS;)
		text = parse_operand(text, &ret->operands[ret->count++]);
	const struct operand *first = ret->operands, *last = first + ret->count - (ret->count > 0);
	bool only_reads = is_branch(decoded) ||
			  IS_ONE_OF(name, "cmp", "test", "comi", "ucomi", "push", "nop");
	bool only_writes = IS_ONE_OF(name, "mov", "lea", "cvt", "set", "pop", "sqrt") ||
			   (ret->count > 2 && *name != 'f');
	bool clears = IS_ONE_OF(name, "xor", "pxor") && ret->count > 1 && !last->is_memory &&
		      last->base == last[-1].base;
	for (const struct operand *operand = first; operand < first + ret->count; operand++) {
		/* AVX names a register for the upper half of a scalar result, which nothing uses.
		 */
		bool is_filler =
			operand == first + 1 && ret->count > 2 && IS_ONE_OF(name, "cvt", "sqrt");
		if (operand->is_memory ||
		    !(clears || is_filler || (operand == first && only_writes)))
			ret->reads |= only(operand->base) | only(operand->index);
		if (operand->is_memory && !IS_ONE_OF(name, "lea", "nop"))
			ret->memory = operand;
	}
	ret->stores = ret->memory == first && !only_reads;
	if (ret->count && !first->is_memory && !only_reads)
		ret->writes = only(first->base);
	/* These extend rax into rdx. */
	if (IS_ONE_OF(name, "cdq", "cqo"))
		ret->writes = only(2);
}

bool is_branch(const struct decoded *instruction)
{
	return IS_ONE_OF(instruction->mnemonic, "j", "call", "ret", "repz ret", "bnd", "notrack",
			 "loop", "ud2", "int3");
}

uint64_t jump_target(const struct decoded *instruction)
{
	return *instruction->mnemonic == 'j' ? strtoull(instruction->operands, NULL, 0) : 0;
}

bool sets_frame_pointer(const uint8_t *code, size_t size)
{
	static const uint8_t endbr[] = { 0xf3, 0x0f, 0x1e, 0xfa },
			     prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	if (size < sizeof(endbr) + sizeof(prologue))
		return false;
	return !memcmp(code + (memcmp(code, endbr, sizeof(endbr)) ? 0 : sizeof(endbr)), prologue,
		       sizeof(prologue));
}

/** Whether the code from there to the next branch uses a value that it has found in a register. */
static bool needs_registers(const decoded_list *function, uint64_t address)
{
	register_set known = only(RSP) | only(RBP);
	array_for_each (decoded, function) {
		if (decoded->address < address)
			continue;
		struct instruction instruction;
		parse(decoded, &instruction);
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
	const register_set last_registers = only(15) | only(FIRST_VECTOR + 15);
	AUTO_ARRAY ARRAY(int64_t) slots = { 0 };
	size_t in_frame = 0;
	bool loads_again = false;
	array_for_each (decoded, function) {
		struct instruction instruction;
		parse(decoded, &instruction);
		uint64_t target = jump_target(decoded);
		if (instruction.writes & last_registers ||
		    (target && target <= decoded->address && needs_registers(function, target)))
			return false;
		if (is_branch(decoded))
			slots.count = 0;
		if (!instruction.memory || instruction.memory->base != RBP)
			continue;
		in_frame++;
		array_for_each (slot, &slots)
			loads_again |= *slot == instruction.memory->number && !instruction.stores;
		array_append(&slots, instruction.memory->number);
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
		const struct operand *amount = &instruction->operands[1];
		bool is_counting = IS_ONE_OF(instruction->name, "inc", "dec");
		bool is_adding =
			(!strcmp(instruction->name, "add") || !strcmp(instruction->name, "sub")) &&
			!amount->is_memory && amount->base == NO_REGISTER;
		if (!instruction->writes || !(is_counting || is_adding))
			loop->irregular |= instruction->writes;
		else
			loop->steps[instruction->operands->base] +=
				(is_counting ? 1 : (int32_t)amount->number) *
				(IS_ONE_OF(instruction->name, "sub", "dec") ? -1L : 1L);
	}
	loop->carried = read_first & loop->written;
}

static bool is_arithmetic(const struct instruction *instruction, char width)
{
	size_t length = strlen(instruction->name);
	return length > strlen("add") && instruction->name[length - 2] == width &&
	       IS_ONE_OF(instruction->name, "add", "sub", "mul", "div", "sqrt", "min", "max", "fm",
			 "fnm");
}

/** Whether all that it does with a register is to add to it. */
static bool accumulates(const struct instruction *instruction, register_set sum)
{
	const struct operand *operands = instruction->operands;
	bool is_fused = *instruction->name == 'f' && strstr(instruction->name, "231");
	size_t uses = 0;
	for (size_t i = 0; i < instruction->count; i++)
		uses += only(operands[i].base) == sum;
	return instruction->writes == sum && is_arithmetic(instruction, 's') &&
	       (is_fused ? uses == 1
			 : IS_ONE_OF(instruction->name, "add", "sub") &&
				   uses == instruction->count - 1);
}

static bool carries_only_sums(const struct loop *loop)
{
	for (int number = 0; number < REGISTERS; number++) {
		if (!(loop->carried & loop->irregular & only(number)))
			continue;
		array_for_each (instruction, loop)
			if ((instruction->reads | instruction->writes) & only(number) &&
			    !accumulates(instruction, only(number)))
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
	const struct operand *own = access->memory;
	int64_t stride = llabs(stride_of(loop, own)), lowest = own->number, highest = own->number;
	if ((only(own->base) | only(own->index)) & loop->irregular || (!stride && access->stores))
		return false;
	bool array_is_stored = false, element_is_stored = false;
	array_for_each (other, loop) {
		if (!other->memory || other->memory->base != own->base ||
		    other->memory->index != own->index)
			continue;
		lowest = other->memory->number < lowest ? other->memory->number : lowest;
		highest = other->memory->number > highest ? other->memory->number : highest;
		array_is_stored |= other->stores;
		element_is_stored |= other->stores && other->memory->number == own->number;
	}
	/* An unrolled loop takes several elements in each pass. */
	return stride <= highest - lowest + own->size && (element_is_stored || !array_is_stored);
}

static bool is_known_to_be_short(const struct loop *loop)
{
	array_for_each (instruction, loop) {
		const struct operand *counter = instruction->operands, *limit = counter + 1;
		if (!strcmp(instruction->name, "cmp") && counter->base != NO_REGISTER &&
		    !limit->is_memory && limit->base == NO_REGISTER && limit->number > 0 &&
		    limit->number < FEWEST_ITERATIONS * loop->steps[counter->base])
			return true;
	}
	return false;
}

enum code_trait judge_loop(const decoded_list *decoded)
{
	AUTO_FREE struct instruction *instructions = xcalloc(decoded->count, sizeof(*instructions));
	struct loop loop = { instructions, .count = decoded->count };
	for (size_t i = 0; i < loop.count; i++)
		parse(&decoded->items[i], &instructions[i]);
	follow_registers(&loop);
	size_t operations = 0, elements = 0;
	bool divides = false;
	array_for_each (instruction, &loop) {
		if (is_arithmetic(instruction, 'p') ||
		    (instruction->memory && !is_independent(&loop, instruction)))
			return CODE_PLAIN;
		operations += is_arithmetic(instruction, 's');
		divides |= is_arithmetic(instruction, 's') &&
			   IS_ONE_OF(instruction->name, "div", "sqrt");
		elements += instruction->memory && stride_of(&loop, instruction->memory);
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
