#pragma once

#include "options/table.h"

extern struct accelerators_settings {
	uint32_t chosen; /**< A bit for each enum accelerator. */
} accelerators_settings;

/** What --accel calls each enum accelerator. */
extern const struct keyword accelerator_names[];

static inline bool accelerator_is_chosen(enum accelerator accelerator)
{
	return accelerators_settings.chosen & 1U << accelerator;
}
