/* From an offset in a binary to functions and source lines. */
#pragma once

#include "base/util.h"

struct elf_file;

/** A binary as the spool describes it. */
struct binary_description {
	const char *path;     /**< Or "[vdso]", "[kernel]", "[anon]". */
	const char *build_id; /**< Hexadecimal, or empty. For the kernel, its boot id. */
	const void *image;    /**< Its bytes, where it has no file; otherwise NULL. */
	size_t image_size;
	const char *copy_path;	  /**< Holds what was at the path during the run; may be NULL. */
	const char *debug_folder; /**< Holds separate debug files; NULL for /usr/lib/debug. */
	bool asks_servers;	  /**< For debug files that are not found here. */
};

/** An OpenMP construct, of whose body the compiler has made a function. All zeros is none. */
struct construct {
	const char *name; /**< Tells it from the others where it has no line. */
	const char *file; /**< Of the directive; NULL if unknown. */
	uint32_t line;
	bool has_holder; /**< The function that holds the directive is known. */
};

struct function {
	const char *name, *linkage_name; /**< Both NULL for a function without a name. */
	const char *file;		 /**< Where it is defined; NULL if unknown. */
	uint32_t line;
	bool is_named; /**< No symbol is to overrule the name, as a public alias does in C. */
};

/** Strings live as long as the binary. */
struct source_frame {
	/** Has both names. The first is demangled, or "<binary>+0x<start of function>". */
	struct function function;
	const char *file; /**< Where execution is within it; NULL if unknown. */
	uint32_t line;
	/** Of an outermost frame that is such a body. It is named as its holder, where known. */
	struct construct construct;
};

enum binary_state {
	BINARY_USABLE,
	BINARY_MISSING,
	BINARY_CHANGED, /**< Its build id is another now, so it is not used. */
	BINARY_HIDDEN, /**< The kernel keeps its addresses from this user. Known after a look-up. */
};

/** Opens just the file or image, which stays closed unless it is usable. */
enum binary_state binary_open_file(const struct binary_description *binary, struct elf_file *file);

/** Different binaries may be used from different threads at once. */
struct binary;

/** Always succeeds: an unusable binary names its addresses by offset. */
struct binary *binary_open(const struct binary_description *description, bool source_lines);
void binary_close(struct binary *binary);
enum binary_state binary_state(const struct binary *binary);

/**
 * The function at @p offset, then the functions inlined into it there, outermost first. Quickest
 * with rising offsets.
 *
 * @param offset A file offset; an address for "[kernel]" and "[anon]".
 * @return How many frames were written, at least one.
 */
size_t binary_resolve(struct binary *binary, uint64_t offset, struct source_frame *frames,
		      size_t capacity);
