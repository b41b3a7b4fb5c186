/* Judges x86-64 code by its instructions' text, which is in Intel's syntax. */
#pragma once

#include "base/memory.h"
#include "protocol/code_traits.h"

struct decoded {
	uint64_t address, next;
	char mnemonic[16], operands[64];
};
typedef ARRAY(struct decoded) decoded_list;

/** Whether it is a jump, a call or a return. */
bool is_branch(const struct decoded *instruction);
/** @return 0 for anything but a direct jump. */
uint64_t jump_target(const struct decoded *instruction);

/** @param code A function's first bytes. */
bool sets_frame_pointer(const uint8_t *code, size_t size);
/** @param function One that sets a frame pointer, or its start. */
bool is_unoptimized(const decoded_list *function);
/** @param loop Its only branch is the last instruction, which leads back to the first. */
enum code_trait judge_loop(const decoded_list *loop);
