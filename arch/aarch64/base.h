/* Include base/arch.h instead. arch/x86_64/base.h explains the names. */
#pragma once

#include <asm/perf_regs.h>
#include <linux/audit.h>
#include <sys/auxv.h>

/** x0 to x30, sp and pc. */
#define PERF_USER_REGISTERS ((UINT64_C(2) << PERF_REG_ARM64_PC) - 1)

#define ARCH_TSC_CLOCKSOURCE "arch_sys_counter"
#define ARCH_SECCOMP_ID AUDIT_ARCH_AARCH64
#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
#define ARCH_SA_RESTORER 0x04000000
/** glibc came to this processor with 2.17, which stands for all earlier releases. */
#define ARCH_GLIBC_VERSION(release) "GLIBC_2.17"

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

static inline uint64_t arch_read_tsc(bool ordered)
{
	uint64_t count;
	if (ordered)
		__asm__ volatile("isb" ::: "memory");
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
	return count;
}

static inline void arch_prefetch_for_write(const char *address)
{
	__builtin_prefetch(address, 1);
}

/* Without the flag for a second argument, a resolver chooses by the first alone. */
#define ARCH_CALL_IFUNC_RESOLVER(resolver)                                                         \
	((void *(*)(uint64_t, const void *))(resolver))(getauxval(AT_HWCAP), NULL)

/** A position inside the calling function, as compilers disagree on where its frame ends. */
__attribute__((always_inline)) static inline struct code_position arch_position(void)
{
	struct code_position here = { .fp = (uintptr_t)__builtin_frame_address(0) };
	/* Naming x30 makes the function save its return address before this. */
	__asm__ volatile("adr %0, .; mov %1, sp"
			 : "=&r"(here.pc), "=&r"(here.sp)
			 : "r"(here.fp)
			 : "x30", "memory");
	return here;
}

/* "hint 34" is "bti c", the landing pad of an indirect call. A jump by x16 may land on one too. */
#define ARCH_JUMP_THROUGH(variable)                                                                \
	"hint 34; adrp x16, " #variable "; ldr x16, [x16, :lo12:" #variable "]; br x16"

#define ARCH_JUMP_TO_RESULT_OF(hook)                                                               \
	"hint 34; stp x29, x30, [sp, -80]!\n"                                                      \
	".cfi_def_cfa_offset 80; .cfi_offset x29, -80; .cfi_offset x30, -72; mov x29, sp\n"        \
	"stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]\n" \
	"bl " #hook "; mov x16, x0\n"                                                              \
	"ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]\n" \
	"ldp x29, x30, [sp], 80; .cfi_restore x29; .cfi_restore x30; .cfi_def_cfa_offset 0\n"      \
	"br x16"
