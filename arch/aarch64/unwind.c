/*
 * Just enough of the instruction set to leave code without a table: the PLT, the linker's and the
 * compiler's stubs, and the return from a signal or a context.
 */
#include "base/syscall.h"
#include "writer/unwind/rule.h"

#define MAX_INSTRUCTIONS 48
#define INSTRUCTION_SIZE UINT64_C(4)
#define LOAD_CALL_NUMBER(name) (0xd2800008 | SYS_##name << 5) /* mov x8, N */
#define COMPARE_RESULT 0xf100001f			      /* cmp x0, 0 */
#define SYSTEM_CALL 0xd4000001
#define PUSH_FOR_BINDING 0xa9bf7bf0 /* stp x16, x30, [sp, -16]! */
#define BINDING_INSTRUCTIONS 4
#define WITHOUT_CONSTANT 0xff8003ff
#define SET_FRAME_POINTER 0x910003fd /* add x29, sp, N */
#define LOWER_STACK 0xd10003ff	     /* sub sp, sp, N */
#define LOAD_NEXT_CONTEXT 0xaa1303e0 /* mov x0, x19 */

/** 0, which is no instruction, past the end. */
static uint32_t instruction_at(const struct elf_file *code, uint64_t offset)
{
	uint32_t instruction = 0;
	elf_file_read(code, offset, &instruction, sizeof(instruction));
	return instruction;
}

/** br or ret, with or without authentication. */
static bool jumps_by_register(uint32_t instruction)
{
	return (instruction & 0xfebff000) == 0xd61f0000;
}

/** b */
static bool jumps(uint32_t instruction)
{
	return instruction >> 26 == 0x05;
}

/** bl or blr */
static bool calls(uint32_t instruction)
{
	return instruction >> 26 == 0x25 || (instruction & 0xfefff000) == 0xd63f0000;
}

/** Whether it loads or stores by the stack pointer, or adds a constant to it. */
static bool uses_stack(uint32_t instruction)
{
	bool is_access = (instruction & 0x0a000000) == 0x08000000;
	bool is_addition = (instruction & 0xbf000000) == 0x91000000;
	return (is_access || is_addition) && (instruction >> 5 & 0x1f) == REGISTER_SP;
}

/** stp x29, x30, [sp, -N]!, or the PLT's stp x16, x30 */
static bool opens_frame(uint32_t instruction)
{
	return (instruction & 0xffe07fe0) == 0xa9a07be0;
}

/** Whether the code from there on shows that the function has no frame now. */
static bool is_without_frame(const struct elf_file *code, uint64_t offset)
{
	for (int i = 0; i < MAX_INSTRUCTIONS; i++, offset += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, offset);
		if (jumps_by_register(instruction) || opens_frame(instruction))
			return true;
		if (!instruction || calls(instruction) || uses_stack(instruction))
			return false;
		if (jumps(instruction))
			offset += (uint64_t)((int32_t)(instruction << 6) / 16) - INSTRUCTION_SIZE;
	}
	return false;
}

/** Whether the PLT's first entry, which leads to the dynamic linker, has pushed its two words. */
static bool has_pushed_for_binding(const struct elf_file *code, uint64_t offset)
{
	for (uint64_t back = 1; back <= BINDING_INSTRUCTIONS; back++) {
		if (instruction_at(code, offset - back * INSTRUCTION_SIZE) == PUSH_FOR_BINDING)
			return true;
	}
	return false;
}

/** Whether the straight run of code from the entry point holds this byte. */
static bool is_in_entry_code(const struct elf_file *code, uint64_t offset)
{
	GElf_Ehdr header;
	uint64_t entry;
	if (!gelf_getehdr(code->elf, &header) || !elf_file_offset(code, header.e_entry, &entry) ||
	    !entry || offset - entry >= 2 * INSTRUCTION_SIZE * MAX_INSTRUCTIONS)
		return false;
	for (; entry + INSTRUCTION_SIZE <= offset; entry += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, entry);
		if (jumps_by_register(instruction) || opens_frame(instruction))
			return false;
	}
	return true;
}

static bool returns_from_signal(const struct elf_file *code, uint64_t offset)
{
	return instruction_at(code, offset) == LOAD_CALL_NUMBER(rt_sigreturn) &&
	       instruction_at(code, offset + INSTRUCTION_SIZE) == SYSTEM_CALL;
}

/** Within glibc's mov x8, N; svc; cmp x0, 0; b.eq child, past the system call. */
static bool is_after_clone(const struct elf_file *code, uint64_t offset)
{
	if (instruction_at(code, offset) != COMPARE_RESULT)
		offset -= INSTRUCTION_SIZE;
	uint32_t number = instruction_at(code, offset - 2 * INSTRUCTION_SIZE);
	return (number == LOAD_CALL_NUMBER(clone) || number == LOAD_CALL_NUMBER(clone3)) &&
	       instruction_at(code, offset - INSTRUCTION_SIZE) == SYSTEM_CALL &&
	       instruction_at(code, offset) == COMPARE_RESULT;
}

/** glibc's __startcontext, to which the function of makecontext returns: mov; cbnz x0; b exit. */
static bool ends_context(const struct elf_file *code, uint64_t offset)
{
	if (instruction_at(code, offset) != LOAD_NEXT_CONTEXT)
		offset += INSTRUCTION_SIZE; /* Past a landing pad. */
	return instruction_at(code, offset) == LOAD_NEXT_CONTEXT &&
	       (instruction_at(code, offset + INSTRUCTION_SIZE) & 0xff00001f) == 0xb5000000 &&
	       jumps(instruction_at(code, offset + 2 * INSTRUCTION_SIZE));
}

bool arch_rule_from_code(const struct elf_file *code, uint64_t offset, bool after_call,
			 struct rule *rule_ret)
{
	if (returns_from_signal(code, offset) ||
	    (!after_call && returns_from_signal(code, offset - INSTRUCTION_SIZE))) {
		*rule_ret = (struct rule){ .kind = RULE_SIGNAL_FRAME,
					   .flags = RULE_SIGNAL | RULE_TRAMPOLINE };
		return true;
	}
	if (after_call && !calls(instruction_at(code, offset - INSTRUCTION_SIZE)) &&
	    ends_context(code, offset)) {
		*rule_ret = (struct rule){ .kind = RULE_OUTERMOST, .flags = RULE_TRAMPOLINE };
		return true;
	}
	if (!after_call && is_after_clone(code, offset)) {
		*rule_ret = (struct rule){ .kind = RULE_COMPACT,
					   .flags = RULE_AFTER_CLONE,
					   .cfa_register = REGISTER_SP };
		return true;
	}
	if (!after_call && has_pushed_for_binding(code, offset)) {
		*rule_ret = rule_of_frame_size(2 * WORD_SIZE);
		return true;
	}
	/* This comes first because old linkers make a stub the entry point of each library. */
	if (!after_call && is_without_frame(code, offset)) {
		*rule_ret = (struct rule){ .kind = RULE_COMPACT, .cfa_register = REGISTER_SP };
		return true;
	}
	*rule_ret = (struct rule){ .kind = RULE_OUTERMOST };
	return is_in_entry_code(code, after_call ? offset - 1 : offset);
}

/** The constant of an addition or a subtraction. */
static uint64_t constant_of(uint32_t instruction)
{
	return (uint64_t)(instruction >> 10 & 0xfff) << (instruction & 1U << 22 ? 12 : 0);
}

/* clang puts a function's variables below its frame pointer. So does gcc with a stack protector. */
bool arch_frame_size(const struct elf_file *code, uint64_t offset, uint64_t *size_ret)
{
	bool has_frame = false;
	*size_ret = 0;
	for (int i = 0; i < MAX_INSTRUCTIONS; i++, offset += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, offset);
		uint32_t operation = instruction & WITHOUT_CONSTANT;
		if (calls(instruction) || jumps(instruction) || jumps_by_register(instruction))
			break;
		if (operation == (has_frame ? LOWER_STACK : SET_FRAME_POINTER)) {
			*size_ret += constant_of(instruction);
			has_frame = true;
		}
	}
	return true;
}

/* Go saves the return address at the bottom of a frame. */
struct rule arch_rule_of_go_frame(int32_t size)
{
	return (struct rule){ .kind = RULE_COMPACT,
			      .cfa_register = REGISTER_SP,
			      .cfa_offset = size,
			      .return_at = -size };
}
