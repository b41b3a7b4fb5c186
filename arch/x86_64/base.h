/* Include base/arch.h instead. Safe in the preloaded library. */
#pragma once

#include <asm/perf_regs.h>
#include <linux/audit.h>

/** The registers that a sample carries: all but the flags and the segments. */
#define PERF_USER_REGISTERS                                                                        \
	(((UINT64_C(2) << PERF_REG_X86_IP) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)

/** The kernel's name for the counter that arch_read_tsc() reads. */
#define ARCH_TSC_CLOCKSOURCE "tsc"
#define ARCH_SECCOMP_ID AUDIT_ARCH_X86_64
#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
#define ARCH_SA_RESTORER 0x04000000
/** The symbol version of a function that glibc has had since the given release. */
#define ARCH_GLIBC_VERSION(release) "GLIBC_" release

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	long result;
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "0"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

static inline uint64_t arch_read_tsc(bool ordered)
{
	if (ordered)
		__asm__ volatile("lfence" ::: "memory");
	return __builtin_ia32_rdtsc();
}

/** __builtin_prefetch would emit a prefetch for reading. Older processors ignore this one. */
static inline void arch_prefetch_for_write(const char *address)
{
	__asm__("prefetchw %0" ::"m"(*address));
}

#define ARCH_CALL_IFUNC_RESOLVER(resolver) ((void *(*)(void))(resolver))()

/** A position from which the calling function's callers can be found: that after its return. */
__attribute__((always_inline)) static inline struct code_position arch_position(void)
{
	const uint64_t *frame = __builtin_frame_address(0);
	return (struct code_position){ .pc = frame[1],
				       .sp = (uintptr_t)(frame + 2),
				       .fp = frame[0] };
}

/** The body of an ASSEMBLY_FUNCTION that jumps to the address in a static variable. */
#define ARCH_JUMP_THROUGH(variable) "endbr64; jmp *" #variable "(%rip)"

#define PUSH_ONE(name) "push %" #name "; .cfi_adjust_cfa_offset 8\n"
#define POP_ONE(name) "pop %" #name "; .cfi_adjust_cfa_offset -8\n"
#define PUSH_THREE(a, b, c) PUSH_ONE(a) PUSH_ONE(b) PUSH_ONE(c)
#define POP_THREE(a, b, c) POP_ONE(c) POP_ONE(b) POP_ONE(a)

/**
 * The body of an ASSEMBLY_FUNCTION that leaves no frame: calls @p hook with the function's integer
 * arguments, then jumps with them to the address that it returns.
 */
// clang-format off
#define ARCH_JUMP_TO_RESULT_OF(hook)                                                               \
	"endbr64\n" PUSH_THREE(rdi, rsi, rdx) PUSH_THREE(rcx, r8, r9) PUSH_ONE(rax)                \
	"call " #hook "; mov %rax, %r11\n"                                                         \
	POP_ONE(rax) POP_THREE(rcx, r8, r9) POP_THREE(rdi, rsi, rdx)                               \
	"jmp *%r11"
// clang-format on
