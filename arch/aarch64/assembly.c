#include <ctype.h>

#include "writer/symbols/instruction.h"

#define MOST_OPERANDS 5

enum {
	FP = 29,
	SP = 31,
	FIRST_VECTOR = 32,
};

const register_set frame_registers = 1U << FP | 1U << SP;
const register_set last_registers = 1 << 28 | UINT64_C(1) << (FIRST_VECTOR + 15);

/** @param size_ret In bytes; unchanged for anything but a register. */
static int register_number(const char *word, int64_t *size_ret)
{
	static const char kinds[] = "wxbhsdqvz";
	static const uint8_t sizes[] = { 4, 8, 1, 2, 4, 8, 16, 16, 16 };
	const char *kind = strchr(kinds, *word);
	if (starts_with(word, "sp"))
		return SP;
	if (!kind || !*kind || !isdigit((unsigned char)word[1]))
		return NO_REGISTER;
	*size_ret = sizes[kind - kinds];
	return (int)(strtoul(word + 1, NULL, 10) % FIRST_VECTOR) +
	       (kind - kinds < 2 ? 0 : FIRST_VECTOR);
}

/** Reads one like "d0", "#8" or "[x1, x2, lsl #3]". @return Where the next begins. */
static const char *parse_operand(const char *text, struct operand *operand)
{
	*operand = (struct operand){
		.is_memory = *text == '[', .base = NO_REGISTER, .index = NO_REGISTER, .scale = 1
	};
	const char *end = text + strcspn(text, operand->is_memory ? "]" : ",");
	for (size_t length; text < end; text += max_u64(length, 1)) {
		length = strcspn(text, "[]{}, ");
		int number = register_number(text, &operand->size);
		if (number != NO_REGISTER)
			*(operand->base == NO_REGISTER ? &operand->base : &operand->index) = number;
		else if (*text == '#' && operand->index != NO_REGISTER)
			operand->scale = 1 << (strtoul(text + 1, NULL, 0) & 7);
		else if (*text == '#')
			operand->number = (int64_t)strtoull(text + 1, NULL, 0);
	}
	return end + strspn(end, "]!, ");
}

static void describe_arithmetic(const struct decoded *decoded, const struct operand *operands,
				size_t count, struct instruction *ret)
{
	const char *name = decoded->mnemonic;
	if (!IS_ONE_OF(name, "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fmin", "fmax", "fmadd",
		       "fmsub", "fnm", "fmla", "fmls"))
		return;
	ret->arithmetic = strchr(decoded->operands, '.') ? PACKED_ARITHMETIC : SCALAR_ARITHMETIC;
	ret->divides = IS_ONE_OF(name, "fdiv", "fsqrt");
	ret->is_fused = count == 4;
	size_t uses = 0;
	for (size_t i = 1; i < count; i++)
		uses += operands[i].base == operands->base;
	bool adds_last = IS_ONE_OF(name, "fmadd", "fmsub") && operands[3].base == operands->base;
	bool subtracts_from = IS_ONE_OF(name, "fsub") && operands[1].base == operands->base;
	ret->accumulates = uses == 1 && (IS_ONE_OF(name, "fadd") || adds_last || subtracts_from);
}

static void describe_counting(const char *name, const struct operand *operands, size_t count,
			      struct instruction *ret)
{
	if (count == 3 && IS_ONE_OF(name, "add", "sub") && operands[0].base == operands[1].base &&
	    operands[2].base == NO_REGISTER) {
		ret->counter = operands->base;
		ret->step = (int32_t)operands[2].number * (IS_ONE_OF(name, "sub") ? -1L : 1L);
	} else if (count == 2 && !strcmp(name, "cmp") && operands[1].base == NO_REGISTER) {
		ret->counter = operands->base;
		ret->limit = operands[1].number;
	}
}

/** @param after The operand after the memory, by which its base then moves; or NULL. */
static void describe_access(const struct decoded *decoded, const struct operand *operands,
			    const struct operand *after, struct instruction *ret)
{
	struct operand *memory = &ret->memory;
	bool is_pair = !operands[1].is_memory;
	memory->size = (operands->size ? operands->size : 8) * (is_pair ? 2 : 1);
	ret->uses_variable = !is_pair && only(memory->base) & frame_registers;
	if (!after && !strchr(decoded->operands, '!'))
		return;
	ret->writes |= only(memory->base);
	if (!after || after->base == NO_REGISTER) {
		ret->counter = memory->base;
		ret->step = (int32_t)(after ? after->number : memory->number);
	}
	/* Other accesses by this base may then be to any neighbour. */
	memory->number -= ret->step;
}

void instruction_parse(const struct decoded *decoded, struct instruction *ret)
{
	const char *name = decoded->mnemonic;
	struct operand operands[MOST_OPERANDS] = { 0 };
	size_t count = 0, memory_at = 0;
	for (const char *text = decoded->operands; *text && count < MOST_OPERANDS;)
		text = parse_operand(text, &operands[count++]);
	*ret = (struct instruction){ .counter = NO_REGISTER, .stores = starts_with(name, "st") };
	bool only_reads = ret->stores || is_branch(decoded) ||
			  IS_ONE_OF(name, "cmp", "cmn", "tst", "ccm", "fcmp", "fccmp", "prf");
	size_t results = only_reads ? 0 : starts_with(name, "ldp") ? 2 : 1;
	size_t first_read = IS_ONE_OF(name, "movk", "bf", "fmla", "fmls", "ins") ? 0 : results;
	for (size_t i = 0; i < count; i++) {
		if (i < results)
			ret->writes |= only(operands[i].base);
		if (i >= first_read)
			ret->reads |= only(operands[i].base) | only(operands[i].index);
		if (operands[i].is_memory)
			memory_at = i;
	}
	if (memory_at) {
		ret->memory = operands[memory_at];
		describe_access(decoded, operands,
				memory_at + 1 < count ? &operands[memory_at + 1] : NULL, ret);
	}
	describe_arithmetic(decoded, operands, count, ret);
	describe_counting(name, operands, count, ret);
}

static bool is_direct_jump(const struct decoded *instruction)
{
	return !strcmp(instruction->mnemonic, "b") ||
	       IS_ONE_OF(instruction->mnemonic, "b.", "cbz", "cbnz", "tbz", "tbnz");
}

bool is_branch(const struct decoded *instruction)
{
	return is_direct_jump(instruction) || IS_ONE_OF(instruction->mnemonic, "bl", "br", "ret");
}

uint64_t jump_target(const struct decoded *instruction)
{
	const char *last = strrchr(instruction->operands, '#');
	return last && is_direct_jump(instruction) ? strtoull(last + 1, NULL, 0) : 0;
}

/* Optimized code has a frame pointer too, but it does not put its first argument into the frame. */
bool has_plain_prologue(const uint8_t code[static PROLOGUE_SIZE])
{
	for (size_t at = 0; at < PROLOGUE_SIZE; at += sizeof(uint32_t)) {
		uint32_t word;
		memcpy(&word, code + at, sizeof(word));
		bool stores_first = (word & 0x3ac0001f) == 0x38000000;
		if (stores_first && only(word >> 5 & 0x1f) & frame_registers)
			return true;
	}
	return false;
}
