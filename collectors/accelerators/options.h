#pragma once

#include "options/table.h"

extern uint32_t chosen_accelerators; /**< A bit for each enum accelerator. */

static inline bool accelerator_is_chosen(enum accelerator accelerator)
{
	return chosen_accelerators & 1U << accelerator;
}
