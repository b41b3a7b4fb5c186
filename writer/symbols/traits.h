/* Judges a function or a loop by its instructions. */
#pragma once

#include "protocol/code_traits.h"
#include "writer/symbols/instruction.h"

/** @param function One with a plain prologue, or its start. */
bool is_unoptimized(const decoded_list *function);
/** @param loop Its only branch is the last instruction, which leads back to the first. */
enum code_trait judge_loop(const decoded_list *loop);
