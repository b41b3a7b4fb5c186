/*
 * Just enough of the instruction set to leave code without a table: _init, _fini, the compiler's
 * start-up stubs, glibc's clone and its contexts. There libunwind could only try the frame pointer.
 */
#include "base/strings.h"
#include "writer/unwind/rule.h"

#define MAX_INSTRUCTIONS 48
#define WINDOW_SIZE 16

enum effect {
	UNKNOWN,
	HARMLESS, /* Leaves rsp and rbp alone. Conditional jumps count as not taken. */
	PADDING,
	CLOBBERS_FRAME,
	MOVES_SP,
	PUSHES_FP,
	POPS_FP,
	SETS_FP,
	CALLS,
	JUMPS,
	JUMPS_ANYWHERE,
	RETURNS, /* Or jumps through the GOT, which leaves the same stack. */
};

struct instruction {
	enum effect effect;
	unsigned size;
	int32_t operand;
};

/* Register numbers as instructions encode them. */
enum {
	RSP = 4,
	RBP = 5
};

static struct instruction with_operand(enum effect effect, unsigned size, int32_t operand)
{
	return (struct instruction){ .effect = effect, .size = size, .operand = operand };
}

static struct instruction instruction(enum effect effect, unsigned size)
{
	return with_operand(effect, size, 0);
}

static int32_t immediate(const uint8_t *bytes, unsigned size)
{
	int32_t value;
	memcpy(&value, bytes, sizeof(value));
	return size == 1 ? (int8_t)bytes[0] : value;
}

static unsigned modrm_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, sib_size = (*modrm & 7) == RSP ? 1 : 0;
	if (mode == 3)
		return 1;
	if (mode == 1)
		return 2 + sib_size;
	return 1 + sib_size + (mode == 2 || (modrm[sib_size] & 7) == RBP ? 4 : 0);
}

static enum effect writes(unsigned number)
{
	return number == RSP || number == RBP ? CLOBBERS_FRAME : HARMLESS;
}

static struct instruction decode_modrm(const uint8_t *op, unsigned rex)
{
	unsigned size = 1 + modrm_size(op + 1), group = op[1] >> 3 & 7;
	unsigned reg = group | (rex & 4) << 1;
	/* An operand in memory is as harmless as rax. */
	unsigned target = op[1] >= 0xc0 ? (op[1] & 7U) | (rex & 1) << 3 : 0;
	unsigned extra = *op == 0x81 || *op == 0xc7 ? 4 : 1;
	switch (*op) {
	case 0x39:
	case 0x3b:
	case 0x84:
	case 0x85: /* cmp, test */
		return instruction(HARMLESS, size);
	case 0x03:
	case 0x2b:
	case 0x33:
	case 0x63:
	case 0x8b:
	case 0x8d: /* Into the register. */
		return instruction(writes(reg), size);
	case 0x01:
	case 0x29:
	case 0x31:
	case 0x89:
	case 0xd1: /* Into the other operand. */
		if (*op == 0x89 && reg == RSP && target == RBP)
			return instruction(SETS_FP, size);
		return instruction(writes(target), size);
	case 0x80:
	case 0x81:
	case 0x83:
	case 0xc1:
	case 0xc6:
	case 0xc7: /* With an immediate. */
		if ((*op == 0x81 || *op == 0x83) && target == RSP && (group == 0 || group == 5)) {
			uint32_t amount = (uint32_t)immediate(op + size, extra);
			return with_operand(MOVES_SP, size + extra,
					    (int32_t)(group ? -amount : amount));
		}
		return instruction(writes(target), size + extra);
	case 0xff:
		if (group == 2)
			return instruction(CALLS, size);
		if (group == 4)
			return instruction(op[1] == 0x25 ? RETURNS : JUMPS_ANYWHERE, size);
		break;
	default:
		break;
	}
	return instruction(UNKNOWN, 0);
}

static struct instruction decode_opcode(const uint8_t *op, unsigned rex)
{
	unsigned number = (*op & 7U) | (rex & 1) << 3;
	switch (*op) {
	case 0x0f:
		if (op[1] == 0x1e || op[1] == 0x1f) /* endbr64, nop */
			return instruction(PADDING, 2 + modrm_size(op + 2));
		if (op[1] == 0x05) /* syscall */
			return instruction(HARMLESS, 2);
		return instruction(op[1] >> 4 == 8 ? HARMLESS : UNKNOWN, 6);
	case 0x3d:
		return instruction(HARMLESS, 5);
	case 0x50 ... 0x57:
		return with_operand(number == RBP ? PUSHES_FP : MOVES_SP, 1, -WORD_SIZE);
	case 0x58 ... 0x5f:
		return with_operand(number == RBP ? POPS_FP : MOVES_SP, 1, WORD_SIZE);
	case 0x70 ... 0x7f:
		return instruction(HARMLESS, 2);
	case 0x90:
		return instruction(PADDING, 1);
	case 0xb8 ... 0xbf:
		return instruction(writes(number), rex & 8 ? 9 : 5);
	case 0xc3:
		return instruction(RETURNS, 1);
	case 0xe8:
		return instruction(CALLS, 5);
	case 0xe9:
		return with_operand(JUMPS, 5, immediate(op + 1, 4));
	case 0xeb:
		return with_operand(JUMPS, 2, immediate(op + 1, 1));
	default:
		return decode_modrm(op, rex);
	}
}

static struct instruction decode(const struct elf_file *code, uint64_t offset)
{
	uint8_t bytes[WINDOW_SIZE] = { 0 };
	elf_file_read(code, offset, bytes, sizeof(bytes));
	const uint8_t *op = bytes;
	if (*op == 0xf2 || *op == 0xf3 || *op == 0x66)
		op++;
	unsigned rex = 0;
	if (*op >> 4 == 4)
		rex = *op++;
	struct instruction decoded = decode_opcode(op, rex);
	decoded.size += (unsigned)(op - bytes);
	if (bytes[0] == 0x66 && decoded.effect != PADDING)
		decoded.effect = UNKNOWN;
	return decoded;
}

/* What the instructions ahead do to the stack. Positions count from the present rsp. */
struct effects {
	int64_t sp;
	int64_t fp_slot; /* Where the caller's rbp lies; negative while it is in the register. */
	bool pushed_fp, called;
};

static bool make_rule(const struct effects *effects, struct rule *rule)
{
	int64_t cfa = effects->sp + WORD_SIZE;
	if (effects->sp < 0 || cfa > INT16_MAX || effects->fp_slot >= effects->sp)
		return false;
	*rule = rule_of_frame_size((int32_t)cfa);
	if (effects->fp_slot >= 0) {
		rule->saved_mask = 1U << PRESERVED_FP;
		rule->saved_at[PRESERVED_FP] = (int16_t)(effects->fp_slot - cfa);
	}
	return true;
}

static void pop_fp(struct effects *effects)
{
	if (!effects->pushed_fp)
		effects->fp_slot = effects->sp;
	effects->sp += WORD_SIZE;
}

/* Follows the code to its return, or to the end of a prologue that sets up a frame pointer. */
static bool simulate(const struct elf_file *code, uint64_t offset, bool after_call,
		     struct rule *rule)
{
	struct effects effects = { .fp_slot = -1, .called = after_call };
	enum effect last = after_call ? CALLS : HARMLESS;
	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		struct instruction next = decode(code, offset);
		offset += next.size;
		/* Past a call that never returns, or a tail call, lies some other function. */
		if ((last == CALLS && next.effect == PADDING) ||
		    (last == JUMPS_ANYWHERE && next.effect != PADDING && next.effect != RETURNS) ||
		    (effects.called && (next.effect == PUSHES_FP || next.effect == SETS_FP)))
			return false;
		switch (next.effect) {
		case UNKNOWN:
		case CLOBBERS_FRAME:
			return false;
		case PADDING:
			continue;
		case PUSHES_FP:
		case MOVES_SP:
			effects.pushed_fp |= next.effect == PUSHES_FP;
			effects.sp += next.operand;
			break;
		case POPS_FP:
			pop_fp(&effects);
			break;
		case SETS_FP:
			pop_fp(&effects);
			return make_rule(&effects, rule);
		case RETURNS:
			return make_rule(&effects, rule);
		case JUMPS:
			offset += (uint64_t)(int64_t)next.operand;
			break;
		default:
			effects.called |= next.effect == CALLS;
		}
		last = next.effect;
	}
	return false;
}

/* Whether the straight run of code from the entry point holds this byte. */
static bool is_in_entry_code(const struct elf_file *code, uint64_t offset)
{
	GElf_Ehdr header;
	uint64_t entry;
	if (!gelf_getehdr(code->elf, &header) || !elf_file_offset(code, header.e_entry, &entry))
		return false;
	if (!entry || offset - entry >= (uint64_t)MAX_INSTRUCTIONS * WINDOW_SIZE)
		return false;
	for (uint64_t position = entry;;) {
		struct instruction next = decode(code, position);
		if (next.effect == UNKNOWN || next.effect == PUSHES_FP ||
		    (next.effect == PADDING && position != entry))
			return false;
		position += next.size;
		if (offset < position)
			return true;
		if (next.effect == JUMPS || next.effect == JUMPS_ANYWHERE || next.effect == RETURNS)
			return false;
	}
}

static bool code_starts_with(const struct elf_file *code, uint64_t offset, const char *expected)
{
	char bytes[WINDOW_SIZE] = { 0 };
	elf_file_read(code, offset, bytes, sizeof(bytes) - 1);
	return starts_with(bytes, expected);
}

/* Within glibc's syscall; test %rax,%rax; jl error; je child, past the syscall. */
static bool is_after_clone(const struct elf_file *code, uint64_t offset)
{
	static const uint8_t distances[] = { 2, 5, 7 };
	for (size_t i = 0; i < COUNT_OF(distances); i++)
		if (code_starts_with(code, offset - distances[i], "\x0f\x05\x48\x85\xc0\x7c") &&
		    code_starts_with(code, offset - distances[i] + 7, "\x74"))
			return true;
	return false;
}

bool arch_rule_from_code(const struct elf_file *code, uint64_t offset, bool after_call,
			 struct rule *rule_ret)
{
	/* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi. */
	if (code_starts_with(code, offset, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff")) {
		*rule_ret = (struct rule){ .kind = RULE_OUTERMOST, .flags = RULE_TRAMPOLINE };
		return true;
	}
	/* This comes first because old linkers make a stub the entry point of each library. */
	if (simulate(code, offset, after_call, rule_ret)) {
		if (is_after_clone(code, offset))
			rule_ret->flags |= RULE_AFTER_CLONE;
		return true;
	}
	*rule_ret = (struct rule){ .kind = RULE_OUTERMOST };
	return is_in_entry_code(code, after_call ? offset - 1 : offset);
}

bool arch_frame_size(const struct elf_file *code, uint64_t offset, uint64_t *size_ret)
{
	static const char sets_fp[] = { 0x48, (char)0x89, (char)0xe5 }; /* mov %rsp,%rbp */
	char start[2 * WINDOW_SIZE];
	const char *found = memmem(start, elf_file_read(code, offset, start, sizeof(start)),
				   sets_fp, sizeof(sets_fp));
	if (!found)
		return false;
	offset += (uint64_t)(found - start) + sizeof(sets_fp);
	*size_ret = 0;
	/* Registers are pushed first, and one subtraction then makes room for all else. */
	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		struct instruction next = decode(code, offset);
		offset += next.size;
		if (next.effect == HARMLESS || next.effect == CLOBBERS_FRAME)
			continue;
		if (next.effect != MOVES_SP || next.operand >= 0)
			break;
		*size_ret += (uint64_t) - (int64_t)next.operand;
		if (next.size > 2)
			break;
	}
	return true;
}

struct rule arch_rule_of_go_frame(int32_t size)
{
	return rule_of_frame_size(size + WORD_SIZE);
}
