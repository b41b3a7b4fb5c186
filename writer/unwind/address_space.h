/* The executable mappings of one process. */
#pragma once

#include "base/memory.h"
#include "writer/unwind/dso.h"

/** What all address spaces share. Use it from one thread at a time. */
struct unwinder {
	struct dso_set *dsos;
	struct rule_cache *rules;
	uint64_t last_generation;
};

struct mapped_range {
	uint64_t start, end, offset;
	struct dso *dso;
	bool has_trampolines;
};

struct address_space {
	struct unwinder *unwinder;
	/** Unique in the unwinder, and renewed whenever an address changes its meaning. */
	uint64_t generation;
	ARRAY(struct mapped_range) ranges; /**< Sorted and disjoint. */
};

struct frame {
	struct dso *dso; /**< NULL if the address is in no mapping. */
	/** In the DSO. For a caller it lies in the call, a byte before the return address. */
	uint64_t offset;
	/** Where on the stack this frame's return address was found; 0 for the innermost frame. */
	uint64_t return_slot;
	uint64_t return_address; /**< The word at return_slot. */
};

struct address_space *address_space_create(struct unwinder *unwinder);
/** For the child of a fork. */
struct address_space *address_space_clone(const struct address_space *space);
void address_space_destroy(struct address_space *space);

/** Replaces what the mapping overlaps. @p pid finds a file in another mount namespace. */
void address_space_map(struct address_space *space, int pid, const struct mapping *mapping);
/** Adds the executable mappings in /proc/PID/maps. @return false if that cannot be read. */
bool address_space_load(struct address_space *space, int pid);
/**
 * Says that the mapping holds only code that takes one word of stack and calls on, with or without
 * a frame pointer, as Python's trampolines do. @return false if that was known.
 */
bool address_space_mark_trampolines(struct address_space *space, uint64_t address);
/** @return NULL for an address in no mapping. */
struct mapped_range *address_space_find(struct address_space *space, uint64_t address);
/** @return The name of the global variable at an address, which its DSO owns; or NULL. */
const char *address_space_variable(const struct address_space *space, uint64_t address);
/** Fills in DSO and offset. */
struct frame address_space_locate(struct address_space *space, uint64_t address);
