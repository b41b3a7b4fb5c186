/* Hands out a fuzzer's input piece by piece. Past its end, it gives zeros. */
#pragma once

#include <string.h>

#include "base/util.h"

struct input {
	const uint8_t *bytes;
	size_t left;
};

/** @return How many bytes were still there. */
static inline size_t take_bytes(struct input *input, void *to, size_t size)
{
	size_t taken = min_u64(size, input->left);
	memset(to, 0, size);
	memcpy(to, input->bytes, taken);
	input->bytes += taken;
	input->left -= taken;
	return taken;
}

static inline uint8_t take_byte(struct input *input)
{
	uint8_t byte;
	take_bytes(input, &byte, 1);
	return byte;
}

/** Mostly small, so that ids meet again; sometimes anything. */
static inline uint64_t take_number(struct input *input)
{
	uint64_t number = take_byte(input);
	if (number == UINT8_MAX)
		take_bytes(input, &number, sizeof(number));
	else
		number = number < 64 ? number : number % 6;
	return number;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
