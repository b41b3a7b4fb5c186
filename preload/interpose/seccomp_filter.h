/* Works out what a seccomp filter would do to the library's own system calls. */
#pragma once

#include <linux/filter.h>

#include "base/util.h"

/** Whether the library can go on under it, whatever arguments it passes. If in doubt, no. */
bool seccomp_filter_is_harmless(const struct sock_filter *code, size_t length);
