/* The system calls that are recorded, and what their arguments mean. */
#pragma once

#include "collectors/bpf_io/messages.h"

/** By number. */
extern const struct syscall_shape syscall_shapes[SYSCALL_LIMIT];
