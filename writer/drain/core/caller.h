/* Finds where a wrapped function was called from. */
#pragma once

#include "writer/drain/core/call_paths.h"

/** Without a call path, only the return address is known. @return The call's address. */
struct code_address find_caller(struct thread *thread, uint64_t return_address, uint64_t call_path,
				const struct call_path_rules *rules, uint64_t time,
				struct caller *ret);
