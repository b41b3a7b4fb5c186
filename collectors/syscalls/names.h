/* System calls' names: those of the kernel's headers, and from libaudit any that are newer. */
#pragma once

/** Every processor's numbers lie below this. */
#define SYSCALL_LIMIT 4096
#define NO_SYSCALL (-1)

/** "syscall_N" for an unknown one. The caller frees it. */
char *syscall_name(long number);
/** @param word A name in lower case, or a number. @return NO_SYSCALL if it is neither. */
int syscall_number(const char *word);
/** What a word that is neither may have meant, or NULL. */
const char *syscall_suggest(const char *word);
