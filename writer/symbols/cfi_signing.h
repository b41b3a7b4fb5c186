/*
 * On Arm, a table says where a function signs its return address, and libunwind before 1.7 gives up
 * at that instruction. The unwinder strips every address anyway, so it needs none of them.
 */
#pragma once

#include "base/util.h"

/** Turns them into DW_CFA_nop. @param entries In the format of .eh_frame. */
void cfi_drop_signing(uint8_t *entries, size_t size);
