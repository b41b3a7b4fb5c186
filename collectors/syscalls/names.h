/* System calls' names: those of the kernel's headers, and from libaudit any that are newer. */
#pragma once

/** Every processor's numbers lie below this. */
#define SYSCALL_LIMIT 4096
#define NO_SYSCALL (-1)

/** A 32-bit program has numbers of its own. */
enum syscall_abi {
	ABI_NATIVE,
	ABI_COMPAT,
	ABI_COUNT,
};

/** "syscall_N" or "syscall32_N" for an unknown one. The caller frees it. */
char *syscall_name(enum syscall_abi abi, int number);
/** @param name In lower case. @return NO_SYSCALL if there is none. */
int syscall_number(enum syscall_abi abi, const char *name);
/** What an unknown name may have meant, or NULL. */
const char *syscall_suggest(const char *word);
