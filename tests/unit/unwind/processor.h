/* What the unwinder's tests and their programs must do differently on each processor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

/** Of a thread that ptrace has stopped. */
struct stopped_thread {
	uint64_t pc, sp, fp;
	bool has_mapped; /**< Its last instruction may have been a call of mmap. */
};

/* GENERATED_CODE is a function with a frame pointer that calls its argument. */
#ifdef __x86_64__

#define BREAKPOINT "int3; nop"
#define FAILS_IF_STEPPED(instruction) false
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
#define GENERATED_CODE 0xe5894855, 0xc35dd7ff

/** @param registers Gets them as a sample has them. */
static inline struct stopped_thread take_registers(const struct user_regs_struct *r,
						   uint64_t *registers)
{
	const uint64_t values[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				    r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
				    r->r11, r->r12, r->r13, r->r14, r->r15 };
	memcpy(registers, values, sizeof(values));
	return (struct stopped_thread){ r->rip, r->rsp, r->rbp, r->orig_rax == SYS_mmap };
}

#else

#define BREAKPOINT "brk 0"
/* An exclusive load, whose store fails after any trap, so that its loop would never end. */
#define FAILS_IF_STEPPED(instruction) (((instruction)&0x3fc00000) == 0x08400000)
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
#define GENERATED_CODE 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0

static inline struct stopped_thread take_registers(const struct user_regs_struct *r,
						   uint64_t *registers)
{
	memcpy(registers, r, offsetof(struct user_regs_struct, pstate));
	return (struct stopped_thread){ r->pc, r->sp, r->regs[29], r->regs[8] == SYS_mmap };
}

#endif
