/* From registers and a copied stack to a list of frames. Never reads the program's memory. */
#pragma once

#include "base/arch.h"
#include "base/mapping.h"

/** A mapped file, or code without one. One object serves every process that maps it. */
struct module {
	char *path;	   /**< Or "[vdso]", "[anon]". */
	char *build_id;	   /**< Hexadecimal; empty without one. */
	const void *image; /**< The bytes of the vDSO, which has no file; otherwise NULL. */
	size_t image_size;
	bool is_file; /**< Offsets in it are file offsets; otherwise they are addresses. */

	/* The caller's own; 0 at first. */
	uint32_t spool_id;
	uint32_t traits;
};

/** Whether its path no longer leads to the file that was mapped. */
bool module_is_displaced(const struct module *module);

typedef void module_part_taker(void *context, uint64_t file_size, uint64_t offset,
			       const void *bytes, size_t size);
/** Passes on the file that was mapped, part by part. @return false if it is out of reach. */
bool module_read_file(struct module *module, module_part_taker *take, void *context);

struct frame {
	struct module *module; /**< NULL if the address is in no mapping. */
	/** In the module. For a caller it lies in the call, a byte before the return address. */
	uint64_t offset;
	/** Where on the stack this frame's return address was found; 0 for the innermost frame. */
	uint64_t return_slot;
	uint64_t return_address; /**< The word at return_slot. */
};

/** A thread's state at one moment. */
struct stack_copy {
	/** One for each bit of PERF_USER_REGISTERS, lowest bit first, as perf gives them. */
	const uint64_t *registers;
	const void *bytes; /**< From the stack pointer upward. */
	size_t size;
};

enum unwind_end {
	UNWIND_WHOLE,	  /**< Reached the thread's entry point. */
	UNWIND_STACK_CUT, /**< A larger copy would have gone further. */
	UNWIND_FAILED,	  /**< No usable unwind rule, or too many frames. */
};

struct unwinder;
/** The executable mappings of one process. */
struct address_space;

/** Holds the modules and the cache of unwind rules. Use it from one thread at a time. */
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
/** Frees the disk space and memory that keep displaced modules readable. Save them before. */
void unwinder_release_displaced(struct unwinder *unwinder);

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
/** Fills in module and offset. */
struct frame address_space_locate(struct address_space *space, uint64_t address);

/** Builds a register set from the three values that suffice right after a call returns. */
void unwind_set_registers(uint64_t *registers, uint64_t pc, uint64_t sp, uint64_t fp);
#define UNWIND_MAX_REGISTERS 33

/** Writes the frames innermost first, at least one. @return How many. */
size_t unwind_stack(struct address_space *space, const struct stack_copy *stack,
		    struct frame *frames, size_t capacity, enum unwind_end *end_ret);

/**
 * The same for the addresses that the kernel has found by frame pointers, of which there must be
 * one. It is whole only if it ends in a thread's entry point.
 */
size_t unwind_chain(struct address_space *space, const uint64_t *addresses, size_t count,
		    struct frame *frames, enum unwind_end *end_ret);
