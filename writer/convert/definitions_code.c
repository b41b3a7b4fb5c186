/* Binaries, regions, and the nodes of call paths. */
#include <sys/mman.h>

#include "writer/convert/definitions.h"

static void define_module(struct trace *trace, const struct spool_record *record)
{
	const char *space = memchr(record->text, ' ', record->text_size);
	if (!space)
		return;
	size_t id_size = (size_t)(space - record->text);
	/* Without a build id, two files at one path may hold different code. */
	AUTO_FREE char *own_key = id_size ? NULL : xasprintf("%zu", trace->modules.count);
	uint32_t index =
		own_key ? string_set_add(&trace->module_keys, own_key, strlen(own_key))
			: string_set_add(&trace->module_keys, record->text, record->text_size);
	id_map_put(&trace->module_ids, record->fields[0], index);
	if (index < trace->modules.count)
		return;
	struct module module = { .build_id = xmemdup(record->text, id_size),
				 .path = xmemdup(space + 1, record->text_size - id_size - 1),
				 .copy.fd = -1 };
	array_append(&trace->modules, module);
}

static void define_module_image(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->module_ids, record->fields[0]);
	if (index == NONE)
		return;
	struct module *module = &trace->modules.items[index];
	free(module->image);
	module->image = xmemdup(record->text, record->text_size);
	module->image_size = record->text_size;
}

/* In a file, the copy is read like any binary: only in part, and by several threads. */
static void define_module_part(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->module_ids, record->fields[0]);
	struct module *module = index == NONE ? NULL : &trace->modules.items[index];
	if (!module || module->copy.path || record->fields[2] != module->copy.size)
		return;
	if (module->copy.fd < 0)
		module->copy.fd = memfd_create("binary", MFD_CLOEXEC);
	if (pwrite(module->copy.fd, record->text, record->text_size, (off_t)module->copy.size) !=
	    (ssize_t)record->text_size)
		return;
	module->copy.size += record->text_size;
	if (module->copy.size == record->fields[1])
		module->copy.path = xasprintf("/proc/self/fd/%d", module->copy.fd);
}

static void define_region(struct trace *trace, const struct spool_record *record)
{
	struct region_template region = { .name = name_of(trace, record),
					  .role = (enum spool_role)record->fields[1],
					  .naming = (enum spool_naming)record->fields[2] };
	id_map_put(&trace->region_ids, record->fields[0], trace->region_templates.count);
	array_append(&trace->region_templates, region);
}

static uint32_t site_at(struct trace *trace, uint64_t module_id, uint64_t offset)
{
	uint32_t module = id_map_get(&trace->module_ids, module_id);
	if (module == NONE)
		return NONE;
	uint64_t number = hash_map_get(&trace->site_by_address, module, offset);
	if (!number) {
		array_append(&trace->sites, (struct site){ .module = module, .offset = offset });
		number = trace->sites.count;
		hash_map_put(&trace->site_by_address, module, offset, number);
	}
	return (uint32_t)number - 1;
}

static void define_node(struct trace *trace, const struct spool_record *record)
{
	const uint64_t *fields = record->fields;
	struct node node = { .parent = id_map_get(&trace->node_ids, fields[1]),
			     .region = id_map_get(&trace->region_ids, fields[2]) };
	if ((fields[1] && node.parent == NONE) || (fields[2] && node.region == NONE))
		return;
	node.site = site_at(trace, fields[3], fields[4]);
	id_map_put(&trace->node_ids, fields[0], trace->nodes.count);
	array_append(&trace->nodes, node);
}

static void define_leaf(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->node_ids, record->fields[0]);
	struct node *node = index == NONE ? NULL : &trace->nodes.items[index];
	if (node && node->site != NONE)
		node->is_leaf = trace->sites.items[node->site].is_sampled =
			trace->sampling.has_leaves = true;
}

static void define_jit_name(struct trace *trace, const struct spool_record *record)
{
	id_map_put(&trace->jit_names, record->fields[0], name_of(trace, record));
}

definition_family code_definitions = {
	[SPOOL_MODULE] = define_module,
	[SPOOL_MODULE_IMAGE] = define_module_image,
	[SPOOL_REGION] = define_region,
	[SPOOL_NODE] = define_node,
	[SPOOL_LEAF] = define_leaf,
	[SPOOL_JIT_NAME] = define_jit_name,
	[SPOOL_MODULE_PART] = define_module_part,
};
