/* The profile charged to the user's own code. Each part includes the libraries that it calls. */
#pragma once

#include "report/analysis/profile/profile.h"

struct charged {
	struct weight weight;
	uint64_t waiting;
	uint64_t work;	       /**< The weight without that. */
	uint64_t in_libraries; /**< A part of the work. */
	const char *callee;    /**< The library function with most of that, or NULL. */
	uint64_t in_callee;
};

/** Time without a function of the user's above it has a row of its own, such as <kernel>. */
struct own_function {
	struct source_location source;
	const char *binary;
	struct charged self;
	uint64_t total, total_work;
};

struct own_line {
	struct source_location source;
	struct charged charged;
};

/** A node of the call tree of those functions. Its parent comes before it. */
struct own_call {
	uint32_t function;
	uint32_t parent; /**< NONE for an outermost one. */
	uint64_t self_work, total, total_work;
};

struct own_code {
	ARRAY(struct own_function) functions; /**< In no order. */
	ARRAY(struct own_line) lines;	      /**< The most work first. */
	ARRAY(struct own_call) calls;
	uint64_t in_libraries;
};

/** Empty for a trace without samples, whose regions have no libraries below them. */
const struct own_code *own_code_of(const struct run *run);
