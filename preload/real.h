/* The functions that ours hide: those of the next preloaded library, or libc's. */
#pragma once

#include "protocol/records.h"

#define EXPORT __attribute__((visibility("default")))

/** The time in what such a function calls is the tracer's. It must not end in a tail call. */
#define OWN_CALLS __attribute__((noinline, section(OWN_CALLS_SECTION)))

struct real_function {
	const char *name;
	void *address;
};

/**
 * Lists a function to be looked up, at file scope. All are looked up together at the first use of
 * any, as a signal handler or the child of a fork could not do it safely later.
 */
#define DECLARE_REAL(function)                                                                     \
	static struct real_function real_##function                                                \
		__attribute__((section("real_functions"), used, aligned(8))) = { #function, NULL }

void real_functions_resolve(void);

static inline void *real_address(const struct real_function *function)
{
	if (unlikely(!function->address))
		real_functions_resolve();
	return function->address;
}

/** REAL(close)(fd) */
#define REAL(function) ((__typeof__(&(function)))real_address(&real_##function))

#ifdef __x86_64__
#define PUSH_REGISTER(name) "push %" #name "; .cfi_adjust_cfa_offset 8\n"
#define POP_REGISTER(name) "pop %" #name "; .cfi_adjust_cfa_offset -8\n"
#define PUSH_THREE(a, b, c) PUSH_REGISTER(a) PUSH_REGISTER(b) PUSH_REGISTER(c)
#define POP_THREE(a, b, c) POP_REGISTER(c) POP_REGISTER(b) POP_REGISTER(a)

/**
 * The body of a naked wrapper that leaves no frame: calls @p hook with the wrapper's arguments,
 * then jumps with them to the address that it returns.
 */
// clang-format off
#define JUMP_TO_RESULT_OF(hook)                                                                    \
	__asm__(PUSH_THREE(rdi, rsi, rdx) PUSH_THREE(rcx, r8, r9) PUSH_REGISTER(rax)               \
		"call " #hook "; mov %rax, %r11\n"                                                 \
		POP_REGISTER(rax) POP_THREE(rcx, r8, r9) POP_THREE(rdi, rsi, rdx)                  \
		"jmp *%r11")
// clang-format on
#endif
