/* The DWARF expressions that occur in call frame information. None of them branches. */
#pragma once

#include "writer/unwind/rule.h"

/** @param is_value_ret Whether the result is the value itself rather than its address. */
bool expression_evaluate(const Dwarf_Op *ops, size_t count, struct unwind_state *cursor,
			 uint64_t cfa, uint64_t *result_ret, bool *is_value_ret);
