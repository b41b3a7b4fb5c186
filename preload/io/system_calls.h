/* I/O that the program does through libc's syscall(). */
#pragma once

#include <stdbool.h>

/** Never starts the library, as allocators come here before anything else works. */
bool system_call_is_recorded(int number);
/** Stands in for syscall(), for such a number. */
long system_call_record(int number, long a, long b, long c, long d, long e, long f);
