#include "writer/drain/core/definitions.h"

#include <stdarg.h>

/* Conversion, report and merge hold all nodes, so their memory grows with this. */
#define MAX_WHOLE_NODES 500000
/* The writer's memory must not grow with run time. */
#define MAX_NODES (3 << 18)
#define MAX_FILE_BYTES (4 * MIB)
#define FIRST_UNCACHED_REGION (UINT32_C(1) << 24)
#define FILE_OVERHEAD 80
#define USER_ADDRESS_LIMIT (UINT64_C(1) << 47)

uint32_t *bounded_name_id(struct bounded_names *known, const char *name, size_t size, size_t limit)
{
	if (known->ids.count >= limit && !string_set_has(&known->names, name, size))
		return NULL;
	uint32_t index = string_set_add(&known->names, name, size);
	array_cover(&known->ids, index);
	return &known->ids.items[index];
}

void bounded_names_free(struct bounded_names *known)
{
	string_set_free(&known->names);
	array_free(&known->ids);
}

static char *dso_key(const struct dso *dso)
{
	return xasprintf("%s %s", dso->build_id, dso->path);
}

struct saving {
	struct spool_writer *spool;
	uint32_t dso;
};

static void save_part(void *context, uint64_t file_size, uint64_t offset, const void *bytes,
		      size_t size)
{
	const struct saving *saving = context;
	spool_define(saving->spool, SPOOL_DSO_PART, FIELDS(saving->dso, file_size, offset), bytes,
		     size);
}

/* A script may copy and remove one binary many times. */
static void save_binary(struct definitions *defs, struct dso *dso)
{
	AUTO_FREE char *key = dso_key(dso);
	if (*dso->build_id && string_set_has(&defs->saved_dsos, key, strlen(key)))
		return;
	if (dso_read_file(dso, save_part, &(struct saving){ defs->spool, dso->spool_id }))
		string_set_add(&defs->saved_dsos, key, strlen(key));
}

void defs_save_binaries(struct definitions *defs)
{
	size_t count = 0;
	array_for_each (dso, &defs->unsaved_dsos) {
		if (dso_is_displaced(*dso))
			save_binary(defs, *dso);
		else
			defs->unsaved_dsos.items[count++] = *dso;
	}
	defs->unsaved_dsos.count = count;
}

void defs_init(struct definitions *defs, struct spool_writer *spool)
{
	*defs = (struct definitions){ .spool = spool };
	defs->truncated_region = defs_artificial_region(defs, TRUNCATED_NAME);
}

void defs_deinit(struct definitions *defs)
{
	defs_save_binaries(defs);
	array_free(&defs->unsaved_dsos);
	string_set_free(&defs->saved_dsos);
	hash_map_free(&defs->nodes);
	array_free(&defs->open_regions);
	string_set_free(&defs->regions);
	string_set_free(&defs->files);
}

uint32_t defs_region(struct definitions *defs, enum spool_role role, enum spool_naming naming,
		     const char *name)
{
	AUTO_FREE char *key = xasprintf("%d %d %s", role, naming, name);
	size_t known = defs->regions.strings.count;
	uint32_t id = 1 + string_set_add(&defs->regions, key, strlen(key));
	if (id > known)
		spool_define(defs->spool, SPOOL_REGION, FIELDS(id, role, naming), name,
			     strlen(name));
	return id;
}

uint32_t defs_artificial_region(struct definitions *defs, const char *name)
{
	return defs_region(defs, ROLE_ARTIFICIAL, NAMING_PLAIN, name);
}

uint32_t defs_uncached_region(struct definitions *defs, const char *name)
{
	uint32_t id = FIRST_UNCACHED_REGION + defs->uncached_region_count++;
	spool_define(defs->spool, SPOOL_REGION, FIELDS(id, ROLE_ARTIFICIAL, NAMING_PLAIN), name,
		     strlen(name));
	return id;
}

static uint32_t dso_id(struct definitions *defs, struct dso *dso)
{
	if (!dso)
		return 0;
	if (likely(dso->spool_id))
		return dso->spool_id;
	dso->spool_id = ++defs->dso_count;
	if (dso->is_file)
		array_append(&defs->unsaved_dsos, dso);
	AUTO_FREE char *text = dso_key(dso);
	spool_define(defs->spool, SPOOL_DSO, FIELDS(dso->spool_id), text, strlen(text));
	if (dso->image)
		spool_define(defs->spool, SPOOL_DSO_IMAGE, FIELDS(dso->spool_id), dso->image,
			     dso->image_size);
	return dso->spool_id;
}

struct node_key {
	uint32_t parent, region, dso;
	uint64_t offset;
	bool is_leaf;
};

static inline struct hash_map_entry entry_of(const struct node_key *key)
{
	/* A frame's offset may be a kernel address and take a whole word; a region's never does. */
	uint64_t kind = key->region ? UINT64_C(1) << 31 | key->region
				    : (uint64_t)key->is_leaf << 30 | key->dso;
	uint64_t code = key->region ? key->dso * USER_ADDRESS_LIMIT + key->offset : key->offset;
	return (struct hash_map_entry){ .key = { (uint64_t)key->parent << 32 | kind, code } };
}

static inline uint32_t known_node(const struct definitions *defs, const struct node_key *key)
{
	struct hash_map_entry entry = entry_of(key);
	return (uint32_t)hash_map_get(&defs->nodes, entry.key[0], entry.key[1]);
}

static uint32_t define_node(struct definitions *defs, const struct node_key *key)
{
	if (defs->nodes.count >= MAX_NODES)
		hash_map_free(&defs->nodes);
	uint32_t id = ++defs->node_count;
	struct hash_map_entry entry = entry_of(key);
	hash_map_put(&defs->nodes, entry.key[0], entry.key[1], id);
	array_cover(&defs->open_regions, id);
	bool can_be_open = key->region && key->region != defs->truncated_region;
	defs->open_regions.items[id] = can_be_open ? id : defs->open_regions.items[key->parent];
	spool_define(defs->spool, SPOOL_NODE,
		     FIELDS(id, key->parent, key->region, key->dso, key->offset), NULL, 0);
	if (key->is_leaf)
		spool_define(defs->spool, SPOOL_LEAF, FIELDS(id), NULL, 0);
	return id;
}

static uint32_t known_or_new_node(struct definitions *defs, const struct node_key *key)
{
	uint32_t id = known_node(defs, key);
	return id ? id : define_node(defs, key);
}

/**
 * Past the limit, a new frame becomes a child of <truncated> in the innermost region. So does the
 * frame after it, and a new call path keeps just its innermost one.
 */
static uint32_t add_node(struct definitions *defs, struct node_key key)
{
	if (key.region || defs->node_count < MAX_WHOLE_NODES)
		return define_node(defs, &key);
	if (!defs->has_cut_paths)
		defs_note(defs, "the run has more than 500,000 different frames on its call paths, "
				"so later new paths are <truncated> to their last frame; lower -F");
	defs->has_cut_paths = true;
	struct node_key truncated = { defs->open_regions.items[key.parent],
				      .region = defs->truncated_region };
	key.parent = known_or_new_node(defs, &truncated);
	return known_or_new_node(defs, &key);
}

static inline uint32_t find_node(struct definitions *defs, uint32_t parent, uint32_t region,
				 struct code_address address, bool is_leaf)
{
	uint32_t dso = dso_id(defs, address.dso);
	struct node_key key = { parent, region, dso, dso ? address.offset : 0, is_leaf };
	uint32_t id = known_node(defs, &key);
	return likely(id) ? id : add_node(defs, key);
}

uint32_t defs_node(struct definitions *defs, uint32_t parent, uint32_t region,
		   struct code_address address)
{
	return find_node(defs, parent, region, address, false);
}

uint32_t defs_leaf(struct definitions *defs, uint32_t parent, struct code_address address)
{
	return find_node(defs, parent, 0, address, true);
}

uint32_t defs_file(struct definitions *defs, const char *path)
{
	if (defs->file_bytes > MAX_FILE_BYTES) {
		defs->forgotten_files += (uint32_t)defs->files.strings.count;
		defs->file_bytes = 0;
		string_set_free(&defs->files);
	}
	size_t known = defs->files.strings.count, size = strlen(path);
	uint32_t index = string_set_add(&defs->files, path, size);
	uint32_t id = defs->forgotten_files + index + 1;
	if (index == known) {
		defs->file_bytes += size + FILE_OVERHEAD;
		spool_define(defs->spool, SPOOL_FILE, FIELDS(id), path, size);
	}
	return id;
}

void defs_note(struct definitions *defs, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *sentence = NULL;
	int length = vasprintf(&sentence, format, arguments);
	va_end(arguments);
	if (length >= 0)
		spool_define(defs->spool, SPOOL_NOTE, NULL, sentence, (size_t)length);
}

void defs_loss(struct definitions *defs, uint64_t count, const char *sentence)
{
	if (count)
		spool_define(defs->spool, SPOOL_LOSS, FIELDS(count), sentence, strlen(sentence));
}

void defs_loss_so_far(struct definitions *defs, uint64_t *reported, uint64_t total,
		      const char *sentence)
{
	if (total > *reported)
		defs_loss(defs, total - *reported, sentence);
	*reported = max_u64(*reported, total);
}
