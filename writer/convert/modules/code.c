/* Binaries, regions, and the nodes of the call tree. code/ turns these into calling contexts. */
#include <sys/mman.h>

#include "protocol/code_traits.h"
#include "writer/convert/core/hooks.h"

static void define_dso(struct trace *trace, const struct spool_record *record)
{
	const char *space = memchr(record->text, ' ', record->text_size);
	if (!space)
		return;
	size_t id_size = (size_t)(space - record->text);
	/* Without a build id, two files at one path may hold different code. */
	AUTO_FREE char *key = id_size ? xmemdup(record->text, record->text_size)
				      : xasprintf("%zu", trace->dsos.count);
	uint32_t index = string_set_add(&trace->dso_keys, key, strlen(key));
	id_map_put(&trace->dso_ids, record->fields[0], index);
	if (index < trace->dsos.count)
		return;
	struct dso dso = { .build_id = xmemdup(record->text, id_size),
			   .path = xmemdup(space + 1, record->text_size - id_size - 1),
			   .copy.fd = -1 };
	array_append(&trace->dsos, dso);
}

static void define_dso_image(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->dso_ids, record->fields[0]);
	if (index == NONE)
		return;
	struct dso *dso = &trace->dsos.items[index];
	free(dso->image);
	dso->image = xmemdup(record->text, record->text_size);
	dso->image_size = record->text_size;
}

/* In a file, the copy is read like any binary: only in part, and by several threads. */
static void define_dso_part(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->dso_ids, record->fields[0]);
	struct dso *dso = index == NONE ? NULL : &trace->dsos.items[index];
	if (!dso || dso->copy.path || record->fields[2] != dso->copy.size)
		return;
	if (dso->copy.fd < 0)
		dso->copy.fd = memfd_create("binary", MFD_CLOEXEC);
	if (pwrite(dso->copy.fd, record->text, record->text_size, (off_t)dso->copy.size) !=
	    (ssize_t)record->text_size)
		return;
	dso->copy.size += record->text_size;
	if (dso->copy.size == record->fields[1])
		dso->copy.path = xasprintf("/proc/self/fd/%d", dso->copy.fd);
}

static void define_region(struct trace *trace, const struct spool_record *record)
{
	struct region_template region = { .name = name_of(trace, record),
					  .role = (enum spool_role)record->fields[1],
					  .naming = (enum spool_naming)record->fields[2] };
	id_map_put(&trace->region_ids, record->fields[0], trace->region_templates.count);
	array_append(&trace->region_templates, region);
}

static uint32_t address_at(struct trace *trace, uint64_t dso_id, uint64_t offset)
{
	uint32_t dso = id_map_get(&trace->dso_ids, dso_id);
	if (dso == NONE)
		return NONE;
	uint64_t number = hash_map_get(&trace->address_by_address, dso, offset);
	if (!number) {
		array_append(&trace->addresses,
			     (struct code_address){ .dso = dso, .offset = offset });
		number = trace->addresses.count;
		hash_map_put(&trace->address_by_address, dso, offset, number);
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
	node.address = address_at(trace, fields[3], fields[4]);
	id_map_put(&trace->node_ids, fields[0], trace->nodes.count);
	array_append(&trace->nodes, node);
}

static void define_leaf(struct trace *trace, const struct spool_record *record)
{
	uint32_t index = id_map_get(&trace->node_ids, record->fields[0]);
	struct node *node = index == NONE ? NULL : &trace->nodes.items[index];
	if (!node || node->address == NONE)
		return;
	node->is_leaf = true;
	trace->addresses.items[node->address].is_sampled = true;
	trace->sampling.has_leaves = true;
}

static void define_jit_name(struct trace *trace, const struct spool_record *record)
{
	id_map_put(&trace->jit_names, record->fields[0], name_of(trace, record));
}

static void write_contexts(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	for (uint32_t i = 0; i < trace->regions.strings.count && keep_defining(writer, i); i++) {
		const struct region *region = trace_region_at(trace, i);
		OTF2_GlobalDefWriter_WriteRegion(
			writer->otf2, i, region->name, region->canonical_name, region->description,
			(OTF2_RegionRole)region->role, (OTF2_Paradigm)region->paradigm,
			OTF2_REGION_FLAG_NONE, region->file, region->line, 0);
	}
	for (uint32_t i = 0; i < trace->source_lines.count && keep_defining(writer, i); i++) {
		const struct source_line *line = &trace->source_lines.items[i];
		OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer->otf2, i, line->file,
							     line->line);
	}
	for (uint32_t i = 0; i < trace->contexts.count && keep_defining(writer, i); i++) {
		const struct context *context = &trace->contexts.items[i];
		OTF2_GlobalDefWriter_WriteCallingContext(writer->otf2, i, context->region,
							 context->source_line, context->parent);
	}
}

static void write_instructions(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	if (!trace->sampling.has_leaves)
		return;
	uint32_t name = define_string(writer, PROPERTY_INSTRUCTION);
	for (uint32_t i = 0; i < trace->contexts.count && keep_defining(writer, i); i++) {
		OTF2_AttributeValue value = { .stringRef = trace->contexts.items[i].instruction };
		if (value.stringRef != EMPTY_STRING)
			OTF2_GlobalDefWriter_WriteCallingContextProperty(writer->otf2, i, name,
									 OTF2_TYPE_STRING, value);
		if (trace->contexts.items[i].trait == CODE_PLAIN)
			continue;
		uint32_t property = define_string(writer, PROPERTY_CODE);
		value.stringRef =
			define_string(writer, code_trait_text(trace->contexts.items[i].trait));
		OTF2_GlobalDefWriter_WriteCallingContextProperty(writer->otf2, i, property,
								 OTF2_TYPE_STRING, value);
	}
}

static void write_definitions(struct definition_writer *writer)
{
	write_contexts(writer);
	write_instructions(writer);
}

static void deinit(struct trace *trace)
{
	array_for_each (dso, &trace->dsos) {
		free(dso->build_id);
		free(dso->path);
		free(dso->image);
		free(dso->copy.path);
		cleanup_close(&dso->copy.fd);
	}
	array_free(&trace->dsos);
	array_free(&trace->region_templates);
	array_free(&trace->nodes);
	array_free(&trace->addresses);
	array_free(&trace->frames);
	array_free(&trace->source_lines);
	array_free(&trace->contexts);
	id_map_free(&trace->dso_ids);
	id_map_free(&trace->region_ids);
	id_map_free(&trace->node_ids);
	id_map_free(&trace->jit_names);
	string_set_free(&trace->dso_keys);
	string_set_free(&trace->regions);
	hash_map_free(&trace->address_by_address);
}

const struct convert_module code_convert_module = {
	.definitions[SPOOL_DSO] = define_dso,
	.definitions[SPOOL_DSO_IMAGE] = define_dso_image,
	.definitions[SPOOL_DSO_PART] = define_dso_part,
	.definitions[SPOOL_REGION] = define_region,
	.definitions[SPOOL_NODE] = define_node,
	.definitions[SPOOL_LEAF] = define_leaf,
	.definitions[SPOOL_JIT_NAME] = define_jit_name,
	.write_definitions = write_definitions,
	.deinit = deinit,
};
