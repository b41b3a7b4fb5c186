/* The system calls that are recorded, and what their arguments mean. */
#pragma once

#include "collectors/bpf_io/messages.h"

/** By number. */
extern const struct syscall_signature syscall_signatures[SYSCALL_LIMIT];
