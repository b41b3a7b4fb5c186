#include "writer/drain/catalog.h"

/* Conversion, report and merge hold all nodes, so their memory grows with this. */
#define MAX_WHOLE_NODES 500000
/* The writer's memory must not grow with run time. */
#define MAX_NODES (3 << 18)
#define MAX_FILE_BYTES (4 * MIB)
#define FIRST_PASSING_REGION (UINT32_C(1) << 24)
#define FILE_OVERHEAD 80
#define USER_ADDRESS_LIMIT (UINT64_C(1) << 47)

uint32_t *made_up_name_id(struct made_up_names *known, const char *name, size_t size, size_t limit)
{
	if (known->ids.count >= limit && !string_set_has(&known->names, name, size))
		return NULL;
	uint32_t index = string_set_add(&known->names, name, size);
	array_cover(&known->ids, index);
	return &known->ids.items[index];
}

void made_up_names_free(struct made_up_names *known)
{
	string_set_free(&known->names);
	array_free(&known->ids);
}

static char *module_key(const struct module *module)
{
	return xasprintf("%s %s", module->build_id, module->path);
}

struct saving {
	struct spool_writer *spool;
	uint32_t module;
};

static void save_part(void *context, uint64_t file_size, uint64_t offset, const void *bytes,
		      size_t size)
{
	const struct saving *saving = context;
	spool_define(saving->spool, SPOOL_MODULE_PART, FIELDS(saving->module, file_size, offset),
		     bytes, size);
}

/* A script may copy and remove one binary many times. */
static void save_binary(struct catalog *catalog, struct module *module)
{
	AUTO_FREE char *key = module_key(module);
	if (*module->build_id && string_set_has(&catalog->saved_modules, key, strlen(key)))
		return;
	if (module_read_file(module, save_part,
			     &(struct saving){ catalog->spool, module->spool_id }))
		string_set_add(&catalog->saved_modules, key, strlen(key));
}

void catalog_save_binaries(struct catalog *catalog)
{
	size_t count = 0;
	array_for_each (module, &catalog->unsaved_modules) {
		if (module_is_displaced(*module))
			save_binary(catalog, *module);
		else
			catalog->unsaved_modules.items[count++] = *module;
	}
	catalog->unsaved_modules.count = count;
}

void catalog_deinit(struct catalog *catalog)
{
	catalog_save_binaries(catalog);
	array_free(&catalog->unsaved_modules);
	string_set_free(&catalog->saved_modules);
	hash_map_free(&catalog->nodes);
	array_free(&catalog->open_regions);
	string_set_free(&catalog->regions);
	string_set_free(&catalog->files);
}

uint32_t catalog_region(struct catalog *catalog, enum spool_role role, enum spool_naming naming,
			const char *name)
{
	AUTO_FREE char *key = xasprintf("%d %d %s", role, naming, name);
	size_t known = catalog->regions.strings.count;
	uint32_t id = 1 + string_set_add(&catalog->regions, key, strlen(key));
	if (id > known)
		spool_define(catalog->spool, SPOOL_REGION, FIELDS(id, role, naming), name,
			     strlen(name));
	return id;
}

uint32_t catalog_passing_region(struct catalog *catalog, const char *name)
{
	uint32_t id = FIRST_PASSING_REGION + catalog->passing_region_count++;
	spool_define(catalog->spool, SPOOL_REGION, FIELDS(id, ROLE_ARTIFICIAL, NAMING_PLAIN), name,
		     strlen(name));
	return id;
}

static uint32_t module_id(struct catalog *catalog, struct module *module)
{
	if (!module)
		return 0;
	if (likely(module->spool_id))
		return module->spool_id;
	module->spool_id = ++catalog->module_count;
	if (module->is_file)
		array_append(&catalog->unsaved_modules, module);
	AUTO_FREE char *text = module_key(module);
	spool_define(catalog->spool, SPOOL_MODULE, FIELDS(module->spool_id), text, strlen(text));
	if (module->image)
		spool_define(catalog->spool, SPOOL_MODULE_IMAGE, FIELDS(module->spool_id),
			     module->image, module->image_size);
	return module->spool_id;
}

struct node_key {
	uint32_t parent, region, module;
	uint64_t offset;
	bool is_leaf;
};

static inline struct hash_map_entry entry_of(const struct node_key *key)
{
	/* A frame's offset may be a kernel address and take a whole word; a region's never does. */
	uint64_t kind = key->region ? UINT64_C(1) << 31 | key->region
				    : (uint64_t)key->is_leaf << 30 | key->module;
	uint64_t code = key->region ? key->module * USER_ADDRESS_LIMIT + key->offset : key->offset;
	return (struct hash_map_entry){ .key = { (uint64_t)key->parent << 32 | kind, code } };
}

static inline uint32_t known_node(const struct catalog *catalog, const struct node_key *key)
{
	struct hash_map_entry entry = entry_of(key);
	return (uint32_t)hash_map_get(&catalog->nodes, entry.key[0], entry.key[1]);
}

static uint32_t define_node(struct catalog *catalog, const struct node_key *key)
{
	if (catalog->nodes.count >= MAX_NODES)
		hash_map_free(&catalog->nodes);
	uint32_t id = ++catalog->node_count;
	struct hash_map_entry entry = entry_of(key);
	hash_map_put(&catalog->nodes, entry.key[0], entry.key[1], id);
	array_cover(&catalog->open_regions, id);
	bool can_be_open = key->region && key->region != catalog->truncated_region;
	catalog->open_regions.items[id] =
		can_be_open ? id : catalog->open_regions.items[key->parent];
	spool_define(catalog->spool, SPOOL_NODE,
		     FIELDS(id, key->parent, key->region, key->module, key->offset), NULL, 0);
	if (key->is_leaf)
		spool_define(catalog->spool, SPOOL_LEAF, FIELDS(id), NULL, 0);
	return id;
}

static uint32_t known_or_new_node(struct catalog *catalog, const struct node_key *key)
{
	uint32_t id = known_node(catalog, key);
	return id ? id : define_node(catalog, key);
}

/**
 * Past the limit, a new frame hangs below <truncated> in the innermost region. So does the frame
 * after it, and a new path keeps just its innermost one.
 */
static uint32_t add_node(struct catalog *catalog, struct node_key key)
{
	if (key.region || catalog->node_count < MAX_WHOLE_NODES)
		return define_node(catalog, &key);
	if (!catalog->has_cut_paths)
		catalog_note(catalog,
			     "the run has more than 500,000 different frames on its call paths, "
			     "so later new paths are <truncated> to their last frame; lower -F");
	catalog->has_cut_paths = true;
	struct node_key truncated = { catalog->open_regions.items[key.parent],
				      .region = catalog->truncated_region };
	key.parent = known_or_new_node(catalog, &truncated);
	return known_or_new_node(catalog, &key);
}

static inline uint32_t find_node(struct catalog *catalog, uint32_t parent, uint32_t region,
				 struct site site, bool is_leaf)
{
	uint32_t module = module_id(catalog, site.module);
	struct node_key key = { parent, region, module, module ? site.offset : 0, is_leaf };
	uint32_t id = known_node(catalog, &key);
	return likely(id) ? id : add_node(catalog, key);
}

uint32_t catalog_node(struct catalog *catalog, uint32_t parent, uint32_t region, struct site site)
{
	return find_node(catalog, parent, region, site, false);
}

uint32_t catalog_leaf(struct catalog *catalog, uint32_t parent, struct site site)
{
	return find_node(catalog, parent, 0, site, true);
}

uint32_t catalog_file(struct catalog *catalog, const char *path)
{
	if (catalog->file_bytes > MAX_FILE_BYTES) {
		catalog->forgotten_files += (uint32_t)catalog->files.strings.count;
		catalog->file_bytes = 0;
		string_set_free(&catalog->files);
	}
	size_t known = catalog->files.strings.count, size = strlen(path);
	uint32_t index = string_set_add(&catalog->files, path, size);
	uint32_t id = catalog->forgotten_files + index + 1;
	if (index == known) {
		catalog->file_bytes += size + FILE_OVERHEAD;
		spool_define(catalog->spool, SPOOL_FILE, FIELDS(id), path, size);
	}
	return id;
}

void catalog_note(struct catalog *catalog, const char *sentence)
{
	spool_define(catalog->spool, SPOOL_NOTE, NULL, sentence, strlen(sentence));
}

void catalog_loss(struct catalog *catalog, uint64_t count, const char *sentence)
{
	if (count)
		spool_define(catalog->spool, SPOOL_LOSS, FIELDS(count), sentence, strlen(sentence));
}
