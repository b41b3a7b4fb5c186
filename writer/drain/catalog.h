/* Gives ids to modules, regions, call-path nodes and files, and defines each in the spool. */
#pragma once

#include "base/string_set.h"
#include "writer/spool/writer.h"
#include "writer/unwind/unwind.h"

#define ROOT_NODE 0

/** A place in the code. All zeros is none. */
struct site {
	struct module *module;
	uint64_t offset;
};

/** Nodes and files are forgotten when there are too many, and then defined again. */
struct catalog {
	struct spool_writer *spool;
	uint32_t module_count, node_count, passing_region_count;
	struct hash_map nodes;
	ARRAY(uint32_t) open_regions; /**< By node: the innermost region that it is in, or is. */
	uint32_t truncated_region;
	bool has_cut_paths;
	ARRAY(struct module *) unsaved_modules;
	struct string_set saved_modules; /**< By build id and path. */
	struct string_set regions;
	struct string_set files;
	uint32_t forgotten_files;
	size_t file_bytes;
};

/** Names that a program chooses, which must not fill the memory, and the id of each. */
struct made_up_names {
	struct string_set names;
	ARRAY(uint32_t) ids;
};

/** @return Where the name's id is kept, 0 at first; NULL for a new name that is one too many. */
uint32_t *made_up_name_id(struct made_up_names *known, const char *name, size_t size, size_t limit);
void made_up_names_free(struct made_up_names *known);

/** Saves binaries a last time, so the modules must still exist. */
void catalog_deinit(struct catalog *catalog);
/** Copies into the spool each binary that it refers to and that was removed or replaced. */
void catalog_save_binaries(struct catalog *catalog);

uint32_t catalog_region(struct catalog *catalog, enum spool_role role, enum spool_naming naming,
			const char *name);
/** An artificial region that is not remembered, for names of which there may be no end. */
uint32_t catalog_passing_region(struct catalog *catalog, const char *name);
/** @param region 0 for a stack frame. */
uint32_t catalog_node(struct catalog *catalog, uint32_t parent, uint32_t region, struct site site);
/** A stack frame at a sampled address, whose instruction is wanted. */
uint32_t catalog_leaf(struct catalog *catalog, uint32_t parent, struct site site);
uint32_t catalog_file(struct catalog *catalog, const char *path);

void catalog_note(struct catalog *catalog, const char *sentence);
/** Does nothing for a count of 0. */
void catalog_loss(struct catalog *catalog, uint64_t count, const char *sentence);
