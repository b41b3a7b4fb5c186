/* The insides of the unwinder and its address spaces. */
#pragma once

#include "writer/unwind/module.h"

#define SITE_CACHE_BITS 12

/** All that a step needs to know about one program counter, in one cache line. */
struct site {
	uint64_t pc;
	uint64_t context; /**< The space's generation, and whether a call precedes; 0 if unused. */
	struct module *module;
	uint64_t offset;
	struct rule rule;
} __attribute__((aligned(64)));

struct unwinder {
	struct module_set modules;
	uint64_t last_generation;
	struct site *sites;
	void *site_memory;
};

struct area {
	uint64_t start, end, offset;
	struct module *module;
	bool has_trampolines;
};

struct address_space {
	struct unwinder *unwinder;
	/** Unique in the unwinder, and renewed whenever an address changes its meaning. */
	uint64_t generation;
	ARRAY(struct area) areas; /**< Sorted and disjoint. */
};

/** @return NULL for an address in no mapping. */
struct area *address_space_find(struct address_space *space, uint64_t address);
