/* The inputs that libsensors finds. Its state is global, so keep one list at a time. */
#pragma once

#include "base/memory.h"

struct sensor_input {
	const struct sensors_chip_name *chip;
	int number;
	char *name; /**< chip/feature (label) */
	const char *unit;
	uint32_t metric; /**< 0 for one that is left out. */
};

typedef ARRAY(struct sensor_input) sensor_inputs;

/** @return NULL if one can be read; else what is missing and the remedy, which the caller frees. */
char *sensor_inputs_find(sensor_inputs *inputs);
/** Also after the search has failed. */
void sensor_inputs_release(sensor_inputs *inputs);
/** @return NULL, or the library's words for the failure. */
const char *sensor_input_read(const struct sensor_input *input, double *ret);
