#include "writer/convert/modules/system_tree_writer.h"

#include <inttypes.h>

#include "protocol/metric.h"

struct tree {
	struct definition_writer *writer;
	uint32_t node_count;
	struct hash_map parts;	 /**< By parent and number. */
	struct hash_map devices; /**< By name. */
};

static uint32_t add_node(struct tree *tree, uint32_t parent, const char *class, uint32_t name)
{
	OTF2_GlobalDefWriter_WriteSystemTreeNode(tree->writer->otf2, tree->node_count, name,
						 define_string(tree->writer, class), parent);
	return tree->node_count++;
}

static void add_domain(struct tree *tree, uint32_t node, OTF2_SystemTreeDomain domain)
{
	OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(tree->writer->otf2, node, domain);
}

static uint32_t hardware_node(struct tree *tree, uint32_t parent, const char *class,
			      uint64_t number, OTF2_SystemTreeDomain domain)
{
	uint32_t node = (uint32_t)hash_map_get(&tree->parts, parent, number);
	if (!node) {
		char *name = xasprintf("%s %" PRIu64, class, number);
		node = add_node(tree, parent, class, define_new_string(tree->writer, name));
		add_domain(tree, node, domain);
		hash_map_put(&tree->parts, parent, number, node);
	}
	return node;
}

static void write_hardware(struct tree *tree)
{
	struct trace *trace = tree->writer->trace;
	const char *host = trace_property(trace, PROPERTY_HOST);
	add_node(tree, OTF2_UNDEFINED_SYSTEM_TREE_NODE, MACHINE_CLASS,
		 define_string(tree->writer, host ? host : UNKNOWN_NAME));
	add_domain(tree, MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
	add_domain(tree, MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
	struct hash_map *nodes = &tree->writer->hardware_nodes;
	array_for_each (cpu, &trace->cpus) {
		uint32_t node = hardware_node(tree, MACHINE_NODE, "package", cpu->package,
					      OTF2_SYSTEM_TREE_DOMAIN_SOCKET);
		hash_map_put(nodes, METRIC_OF_PACKAGE, cpu->package, node);
		node = hardware_node(tree, node, "core", cpu->core, OTF2_SYSTEM_TREE_DOMAIN_CORE);
		hash_map_put(nodes, METRIC_OF_CORE, cpu->number, node);
		node = hardware_node(tree, node, CPU_CLASS, cpu->number,
				     OTF2_SYSTEM_TREE_DOMAIN_PU);
		hash_map_put(nodes, METRIC_OF_CPU, cpu->number, node);
	}
	hash_map_free(&tree->parts);
}

static uint32_t numbered_name(struct definition_writer *writer, uint32_t name, uint64_t number)
{
	return define_new_string(
		writer, xasprintf("%s (%" PRIu64 ")", trace_text(writer->trace, name), number));
}

static uint32_t group_node(struct tree *tree, const struct location_group *group, uint32_t parent)
{
	if (group->kind == GROUP_MACHINE)
		return MACHINE_NODE;
	if (group->kind == GROUP_PROCESS)
		return add_node(tree, parent, PROCESS_CLASS,
				numbered_name(tree->writer, group->name, group->pid));
	/* Processes may share a device, each under a number of its own. */
	uint32_t node = (uint32_t)hash_map_get(&tree->devices, group->device, 0);
	if (!node) {
		node = add_node(tree, MACHINE_NODE, ACCELERATOR_CLASS, group->device);
		add_domain(tree, node, OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE);
		hash_map_put(&tree->devices, group->device, 0, node);
	}
	return node;
}

static void write_group_property(struct definition_writer *writer, uint32_t group, const char *name,
				 uint64_t value)
{
	OTF2_GlobalDefWriter_WriteLocationGroupProperty(
		writer->otf2, group, define_string(writer, name), OTF2_TYPE_UINT64,
		(OTF2_AttributeValue){ .uint64 = value });
}

static void write_locations_of_groups(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	static const OTF2_LocationType types[] = {
		[IS_THREAD] = OTF2_LOCATION_TYPE_CPU_THREAD,
		[IS_METRICS] = OTF2_LOCATION_TYPE_METRIC,
		[IS_ACTIVITY] = OTF2_LOCATION_TYPE_CPU_THREAD,
		[IS_STREAM] = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
	};
	for (uint32_t i = 0; i < trace->locations.count && keep_defining(writer, i); i++) {
		const struct writer *location = &trace->locations.items[i];
		OTF2_GlobalDefWriter_WriteLocation(
			writer->otf2, i,
			location->kind == IS_THREAD
				? numbered_name(writer, location->name, location->tid)
				: location->name,
			types[location->kind], location->written_events, location->group);
	}
}

/** Each group's communicator has the group's own reference. */
static void write_thread_contingents(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	write_paradigm(writer, OTF2_PARADIGM_PTHREAD, "Pthread",
		       OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT);
	AUTO_FREE ARRAY(uint64_t) *members = xcalloc(trace->groups.count, sizeof(*members));
	for (size_t i = 0; i < trace->locations.count; i++) {
		enum location_kind kind = trace->locations.items[i].kind;
		if (kind == IS_THREAD || kind == IS_ACTIVITY)
			array_append(&members[trace->locations.items[i].group], i);
	}
	for (uint32_t i = 0; i < trace->groups.count; i++) {
		if (keep_defining(writer, i))
			write_communicator(writer, i, trace->groups.items[i].name,
					   OTF2_PARADIGM_PTHREAD, members[i].items,
					   members[i].count);
		array_free(&members[i]);
	}
}

void write_system_tree(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	struct tree tree = { .writer = writer };
	write_hardware(&tree);
	AUTO_FREE uint32_t *nodes = xcalloc(trace->groups.count, sizeof(*nodes));
	for (uint32_t i = 0; i < trace->groups.count && keep_defining(writer, i); i++) {
		const struct location_group *group = &trace->groups.items[i];
		uint32_t parent = group->parent == NONE ? MACHINE_NODE : nodes[group->parent];
		nodes[i] = group_node(&tree, group, parent);
		OTF2_GlobalDefWriter_WriteLocationGroup(
			writer->otf2, i, group->name,
			group->kind == GROUP_ACCELERATOR ? OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
							 : OTF2_LOCATION_GROUP_TYPE_PROCESS,
			nodes[i], group->parent);
		/* The archive's property, where there is one, holds for all of them. */
		if (group->rank && !trace_property(trace, PROPERTY_RANK))
			write_group_property(writer, i, PROPERTY_RANK, group->rank - 1);
		if (group->allowed_cpus)
			write_group_property(writer, i, PROPERTY_ALLOWED_CPUS, group->allowed_cpus);
	}
	hash_map_free(&tree.devices);
	write_locations_of_groups(writer);
	write_thread_contingents(writer);
}
