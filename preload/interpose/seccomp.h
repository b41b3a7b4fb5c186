/* Keeps the library from doing what the program forbids itself. Call these before the real call. */
#pragma once

void before_prctl(int option, unsigned long mode, unsigned long argument);
void before_seccomp(unsigned operation, unsigned flags, unsigned long filter);
