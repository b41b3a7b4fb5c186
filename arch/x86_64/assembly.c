/* The text is in Intel's syntax. */
#include <ctype.h>

#include "writer/symbols/instruction.h"

#define MOST_OPERANDS 4

enum {
	RSP = 4,
	RBP = 5,
	FIRST_VECTOR = 16,
};

const register_set frame_registers = 1 << RSP | 1 << RBP;
const register_set last_registers = 1 << 15 | UINT64_C(1) << (FIRST_VECTOR + 15);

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

static void describe_arithmetic(const char *name, const struct operand *operands, size_t count,
				struct instruction *ret)
{
	size_t length = strlen(name), uses = 0;
	if (length <= strlen("add") ||
	    !IS_ONE_OF(name, "add", "sub", "mul", "div", "sqrt", "min", "max", "fm", "fnm"))
		return;
	if (name[length - 2] == 'p')
		ret->arithmetic = PACKED_ARITHMETIC;
	if (name[length - 2] != 's')
		return;
	ret->arithmetic = SCALAR_ARITHMETIC;
	ret->divides = IS_ONE_OF(name, "div", "sqrt");
	for (size_t i = 0; i < count; i++)
		uses += only(operands[i].base) == ret->writes;
	ret->is_fused = *name == 'f';
	bool adds_to_first = ret->is_fused && strstr(name, "231");
	ret->accumulates =
		adds_to_first ? uses == 1 : IS_ONE_OF(name, "add", "sub") && uses == count - 1;
}

static void describe_counting(const char *name, const struct operand *operands,
			      struct instruction *ret)
{
	const struct operand *amount = &operands[1];
	bool is_constant = !amount->is_memory && amount->base == NO_REGISTER;
	bool is_counting = IS_ONE_OF(name, "inc", "dec");
	bool is_adding = (!strcmp(name, "add") || !strcmp(name, "sub")) && is_constant;
	if (ret->writes && (is_counting || is_adding)) {
		ret->counter = operands->base;
		ret->step = (is_counting ? 1 : (int32_t)amount->number) *
			    (IS_ONE_OF(name, "sub", "dec") ? -1L : 1L);
	} else if (!strcmp(name, "cmp") && is_constant) {
		ret->counter = operands->base;
		ret->limit = amount->number;
	}
}

void instruction_parse(const struct decoded *decoded, struct instruction *ret)
{
	/* Without the v of AVX. */
	const char *name = decoded->mnemonic + (*decoded->mnemonic == 'v');
	*ret = (struct instruction){ .counter = NO_REGISTER };
	struct operand operands[MOST_OPERANDS] = { 0 };
	size_t count = 0;
	for (const char *text = decoded->operands; *text && count < MOST_OPERANDS;)
		text = parse_operand(text, &operands[count++]);
	const struct operand *first = operands, *last = first + count - (count > 0);
	bool only_reads = is_branch(decoded) ||
			  IS_ONE_OF(name, "cmp", "test", "comi", "ucomi", "push", "nop");
	bool only_writes = IS_ONE_OF(name, "mov", "lea", "cvt", "set", "pop", "sqrt") ||
			   (count > 2 && *name != 'f');
	bool clears = IS_ONE_OF(name, "xor", "pxor") && count > 1 && !last->is_memory &&
		      last->base == last[-1].base;
	for (const struct operand *operand = first; operand < first + count; operand++) {
		/* AVX names a register for the upper half of a scalar result, which nothing uses.
		 */
		bool is_filler =
			operand == first + 1 && count > 2 && IS_ONE_OF(name, "cvt", "sqrt");
		if (operand->is_memory ||
		    !(clears || is_filler || (operand == first && only_writes)))
			ret->reads |= only(operand->base) | only(operand->index);
		if (operand->is_memory && !IS_ONE_OF(name, "lea", "nop"))
			ret->memory = *operand;
	}
	ret->stores = ret->memory.is_memory && first->is_memory && !only_reads;
	ret->uses_variable = ret->memory.is_memory && ret->memory.base == RBP;
	if (count && !first->is_memory && !only_reads)
		ret->writes = only(first->base);
	/* These extend rax into rdx. */
	if (IS_ONE_OF(name, "cdq", "cqo"))
		ret->writes = only(2);
	describe_arithmetic(name, operands, count, ret);
	describe_counting(name, operands, ret);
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

/* It sets a frame pointer. */
bool has_plain_prologue(const uint8_t code[static PROLOGUE_SIZE])
{
	static const uint8_t endbr[] = { 0xf3, 0x0f, 0x1e, 0xfa },
			     prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	return !memcmp(code + (memcmp(code, endbr, sizeof(endbr)) ? 0 : sizeof(endbr)), prologue,
		       sizeof(prologue));
}
