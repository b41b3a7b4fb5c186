/* perf's register layout, and just enough of the instruction set to leave start-up code. */
#include <asm/perf_regs.h>
#include <string.h>

#include "writer/unwind/rule.h"
#include "writer/unwind/unwind.h"

/* The mask skips the flags and the segments, so r8 directly follows the program counter. */
#define PERF_R8 (PERF_REG_X86_IP + 1)
#define MAX_INSTRUCTIONS 48
#define WINDOW_SIZE 16

void unwind_set_registers(uint64_t *registers, uint64_t pc, uint64_t sp, uint64_t fp)
{
	memset(registers, 0, REGISTER_COUNT * sizeof(*registers));
	registers[PERF_REG_X86_IP] = pc;
	registers[PERF_REG_X86_SP] = sp;
	registers[PERF_REG_X86_BP] = fp;
}

void arch_load_registers(uint64_t registers[REGISTER_COUNT], const uint64_t *perf_registers)
{
	static const uint8_t first[] = { PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX,
					 PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
					 PERF_REG_X86_BP, PERF_REG_X86_SP };
	for (size_t i = 0; i < COUNT_OF(first); i++) {
		registers[i] = perf_registers[first[i]];
		registers[COUNT_OF(first) + i] = perf_registers[PERF_R8 + i];
	}
	registers[REGISTER_PC] = perf_registers[PERF_REG_X86_IP];
}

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

static int32_t immediate(const uint8_t *bytes, unsigned size)
{
	int32_t value;
	memcpy(&value, bytes, sizeof(value));
	return size == 1 ? (int8_t)bytes[0] : value;
}

static unsigned modrm_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, has_sib = (*modrm & 7) == RSP;
	if (mode == 3)
		return 1;
	if (mode == 1)
		return 2 + has_sib;
	return 1 + has_sib + (mode == 2 || (modrm[has_sib] & 7) == RBP ? 4 : 0);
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
		return (struct instruction){ HARMLESS, size, 0 };
	case 0x03:
	case 0x2b:
	case 0x33:
	case 0x63:
	case 0x8b:
	case 0x8d: /* Into the register. */
		return (struct instruction){ writes(reg), size, 0 };
	case 0x01:
	case 0x29:
	case 0x31:
	case 0x89:
	case 0xd1: /* Into the other operand. */
		if (*op == 0x89 && reg == RSP && target == RBP)
			return (struct instruction){ SETS_FP, size, 0 };
		return (struct instruction){ writes(target), size, 0 };
	case 0x80:
	case 0x81:
	case 0x83:
	case 0xc1:
	case 0xc6:
	case 0xc7: /* With an immediate. */
		if ((*op == 0x81 || *op == 0x83) && target == RSP && (group == 0 || group == 5)) {
			uint32_t amount = (uint32_t)immediate(op + size, extra);
			return (struct instruction){ MOVES_SP, size + extra,
						     (int32_t)(group ? -amount : amount) };
		}
		return (struct instruction){ writes(target), size + extra, 0 };
	case 0xff:
		if (group == 2)
			return (struct instruction){ CALLS, size, 0 };
		if (group == 4)
			return (struct instruction){ op[1] == 0x25 ? RETURNS : JUMPS_ANYWHERE, size,
						     0 };
		break;
	default:
		break;
	}
	return (struct instruction){ UNKNOWN, 0, 0 };
}

static struct instruction decode_opcode(const uint8_t *op, unsigned rex)
{
	unsigned number = (*op & 7U) | (rex & 1) << 3;
	switch (*op) {
	case 0x0f:
		if (op[1] == 0x1e || op[1] == 0x1f) /* endbr64, nop */
			return (struct instruction){ PADDING, 2 + modrm_size(op + 2), 0 };
		if (op[1] == 0x05) /* syscall */
			return (struct instruction){ HARMLESS, 2, 0 };
		return (struct instruction){ op[1] >> 4 == 8 ? HARMLESS : UNKNOWN, 6, 0 };
	case 0x3d:
		return (struct instruction){ HARMLESS, 5, 0 };
	case 0x50 ... 0x57:
		return (struct instruction){ number == RBP ? PUSHES_FP : MOVES_SP, 1, -WORD_SIZE };
	case 0x58 ... 0x5f:
		return (struct instruction){ number == RBP ? POPS_FP : MOVES_SP, 1, WORD_SIZE };
	case 0x70 ... 0x7f:
		return (struct instruction){ HARMLESS, 2, 0 };
	case 0x90:
		return (struct instruction){ PADDING, 1, 0 };
	case 0xb8 ... 0xbf:
		return (struct instruction){ writes(number), rex & 8 ? 9 : 5, 0 };
	case 0xc3:
		return (struct instruction){ RETURNS, 1, 0 };
	case 0xe8:
		return (struct instruction){ CALLS, 5, 0 };
	case 0xe9:
		return (struct instruction){ JUMPS, 5, immediate(op + 1, 4) };
	case 0xeb:
		return (struct instruction){ JUMPS, 2, immediate(op + 1, 1) };
	default:
		return decode_modrm(op, rex);
	}
}

static struct instruction decode(const struct code_reader *code, uint64_t offset)
{
	uint8_t bytes[WINDOW_SIZE];
	code->read(code, offset, bytes, sizeof(bytes));
	unsigned prefixes = bytes[0] == 0xf2 || bytes[0] == 0xf3 || bytes[0] == 0x66;
	unsigned rex = bytes[prefixes] >> 4 == 4 ? bytes[prefixes++] : 0;
	struct instruction instruction = decode_opcode(bytes + prefixes, rex);
	instruction.size += prefixes;
	if (bytes[0] == 0x66 && instruction.effect != PADDING)
		instruction.effect = UNKNOWN;
	return instruction;
}

/* What the instructions ahead do to the stack. Positions count from the present rsp. */
struct trial {
	int64_t sp;
	int64_t fp_slot; /* Where the caller's rbp lies; negative while it is in the register. */
	bool pushed_fp, called;
};

static bool conclude(const struct trial *trial, struct rule *rule)
{
	int64_t cfa = trial->sp + WORD_SIZE;
	if (trial->sp < 0 || cfa > INT16_MAX || trial->fp_slot >= trial->sp)
		return false;
	*rule = (struct rule){ .kind = RULE_COMPACT,
			       .cfa_register = REGISTER_SP,
			       .cfa_offset = (int32_t)cfa };
	if (trial->fp_slot >= 0) {
		rule->saved_mask = 1U << PRESERVED_FP;
		rule->saved_at[PRESERVED_FP] = (int16_t)(trial->fp_slot - cfa);
	}
	return true;
}

static void pop_fp(struct trial *trial)
{
	if (!trial->pushed_fp)
		trial->fp_slot = trial->sp;
	trial->sp += WORD_SIZE;
}

/* Follows the code to its return, or to the end of a prologue that sets up a frame pointer. */
static bool run_ahead(const struct code_reader *code, uint64_t offset, bool after_call,
		      struct rule *rule)
{
	struct trial trial = { .fp_slot = -1, .called = after_call };
	enum effect last = after_call ? CALLS : HARMLESS;
	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		struct instruction next = decode(code, offset);
		offset += next.size;
		/* Past a call that never returns, or a tail call, lies some other function. */
		if ((last == CALLS && next.effect == PADDING) ||
		    (last == JUMPS_ANYWHERE && next.effect != PADDING && next.effect != RETURNS) ||
		    (trial.called && (next.effect == PUSHES_FP || next.effect == SETS_FP)))
			return false;
		switch (next.effect) {
		case UNKNOWN:
		case CLOBBERS_FRAME:
			return false;
		case PADDING:
			continue;
		case PUSHES_FP:
		case MOVES_SP:
			trial.pushed_fp |= next.effect == PUSHES_FP;
			trial.sp += next.operand;
			break;
		case POPS_FP:
			pop_fp(&trial);
			break;
		case SETS_FP:
			pop_fp(&trial);
			return conclude(&trial, rule);
		case RETURNS:
			return conclude(&trial, rule);
		case JUMPS:
			offset += (uint64_t)(int64_t)next.operand;
			break;
		default:
			trial.called |= next.effect == CALLS;
		}
		last = next.effect;
	}
	return false;
}

/* Whether the straight run of code from the entry point holds this byte. */
static bool is_in_entry_code(const struct code_reader *code, uint64_t entry, uint64_t offset)
{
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

/* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi. */
static bool is_context_start(const struct code_reader *code, uint64_t offset)
{
	static const uint8_t start[] = {
		0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff
	};
	uint8_t bytes[sizeof(start)];
	code->read(code, offset, bytes, sizeof(bytes));
	return memcmp(bytes, start, sizeof(start)) == 0;
}

/* Within glibc's syscall; test %rax,%rax; jl error; je child, past the syscall. */
static bool is_after_clone(const struct code_reader *code, uint64_t offset)
{
	static const uint8_t start[] = { 0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c };
	static const uint8_t distances[] = { 2, 5, 7 };
	for (size_t i = 0; i < COUNT_OF(distances); i++) {
		uint8_t bytes[sizeof(start) + 2];
		code->read(code, offset - distances[i], bytes, sizeof(bytes));
		if (memcmp(bytes, start, sizeof(start)) == 0 && bytes[sizeof(start) + 1] == 0x74)
			return true;
	}
	return false;
}

bool arch_rule_from_code(const struct code_reader *code, uint64_t offset, bool after_call,
			 uint64_t entry, struct rule *rule_ret)
{
	if (is_context_start(code, offset)) {
		*rule_ret = (struct rule){ .kind = RULE_OUTERMOST, .flags = RULE_TRAMPOLINE };
		return true;
	}
	/* This comes first because old linkers make a stub the entry point of each library. */
	if (run_ahead(code, offset, after_call, rule_ret)) {
		if (is_after_clone(code, offset))
			rule_ret->flags |= RULE_AFTER_CLONE;
		return true;
	}
	*rule_ret = (struct rule){ .kind = RULE_OUTERMOST };
	return is_in_entry_code(code, entry, offset - after_call);
}
