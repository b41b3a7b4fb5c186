/* Gives ids to binaries, regions, nodes of the call tree and files, and spools their definitions.
 */
#pragma once

#include "base/string_set.h"
#include "protocol/trace_names.h"
#include "writer/spool/writer.h"
#include "writer/unwind/unwind.h"

#define ROOT_NODE 0

/** An address in the code, as an offset in its binary. */
struct code_address {
	struct dso *dso;
	uint64_t offset;
};

#define NO_ADDRESS ((struct code_address){ 0 })

/** Nodes and files are forgotten when there are too many, and then defined again. */
struct definitions {
	struct spool_writer *spool;
	uint32_t dso_count, node_count, uncached_region_count;
	uint32_t group_count, location_count, metric_count,
		handle_count; /**< The last ids given. */
	struct hash_map nodes;
	ARRAY(uint32_t) open_regions; /**< By node: the innermost region that it is in, or is. */
	uint32_t truncated_region;
	bool has_cut_paths;
	ARRAY(struct dso *) unsaved_dsos;
	struct string_set saved_dsos; /**< By build id and path. */
	struct string_set regions;
	struct string_set files;
	uint32_t forgotten_files;
	size_t file_bytes;
};

/** Names that a program chooses, which must not fill the memory, and the id of each. */
struct bounded_names {
	struct string_set names;
	ARRAY(uint32_t) ids;
};

/** @return Where the name's id is kept, 0 at first; NULL for a new name that is one too many. */
uint32_t *bounded_name_id(struct bounded_names *known, const char *name, size_t size, size_t limit);
void bounded_names_free(struct bounded_names *known);

void defs_init(struct definitions *defs, struct spool_writer *spool);
/** Saves binaries a last time, so the DSOs must still exist. */
void defs_deinit(struct definitions *defs);
/** Copies into the spool each binary that it refers to and that was removed or replaced. */
void defs_save_binaries(struct definitions *defs);

uint32_t defs_region(struct definitions *defs, enum spool_role role, enum spool_naming naming,
		     const char *name);
/** One of the tracer's own, such as <blocked>. */
uint32_t defs_artificial_region(struct definitions *defs, const char *name);
/** An artificial region that is not remembered, for names of which there may be no end. */
uint32_t defs_uncached_region(struct definitions *defs, const char *name);
/** @param region 0 for a stack frame. */
uint32_t defs_node(struct definitions *defs, uint32_t parent, uint32_t region,
		   struct code_address address);
/** A stack frame at a sampled address, whose instruction is wanted. */
uint32_t defs_leaf(struct definitions *defs, uint32_t parent, struct code_address address);
uint32_t defs_file(struct definitions *defs, const char *path);

/** A sentence for the summary. */
void defs_note(struct definitions *defs, const char *format, ...) PRINTF_LIKE(2);
/** Does nothing for a count of 0. */
void defs_loss(struct definitions *defs, uint64_t count, const char *sentence);
/** For a rising total, of which @p reported has been stated before. */
void defs_loss_so_far(struct definitions *defs, uint64_t *reported, uint64_t total,
		      const char *sentence);
