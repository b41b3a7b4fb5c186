/* Writes the archive's definitions, each after all that it refers to. */
#pragma once

#include "otf2/archive.h"
#include "writer/convert/core/trace.h"

enum {
	MACHINE_NODE
};

struct definition_writer {
	struct trace *trace;
	struct archive *archive;
	OTF2_GlobalDefWriter *otf2;
	uint32_t written_strings, group_count;
	struct hash_map hardware_nodes; /**< By enum metric_scope and number. */
};

/** Writes those of the trace's strings that the archive lacks. */
void write_new_strings(struct definition_writer *writer);
/** Writes a string unless the archive has it. @return Its reference. */
uint32_t define_string(struct definition_writer *writer, const char *text);
/** The same for an allocated one, which it frees. */
uint32_t define_new_string(struct definition_writer *writer, char *text);

/** Shows progress. @return false once there is no point in writing more. */
static inline bool keep_defining(struct definition_writer *writer, size_t index)
{
	progress_step(&writer->trace->progress, index);
	return !archive_failed(writer->archive);
}

void write_attribute(struct definition_writer *writer, uint32_t reference, const char *name,
		     const char *description, OTF2_Type type);
/** A paradigm, and the group of all locations that its communicators' members index. */
void write_paradigm(struct definition_writer *writer, OTF2_Paradigm paradigm, const char *text,
		    OTF2_ParadigmClass class);
void write_communicator(struct definition_writer *writer, uint32_t communicator, uint32_t name,
			OTF2_Paradigm paradigm, const uint64_t *members, size_t count);

/** Once the system tree is written. A part that it lacks gives the machine. */
static inline uint32_t hardware_node_of(const struct definition_writer *writer, uint64_t scope,
					uint64_t number)
{
	return (uint32_t)hash_map_get(&writer->hardware_nodes, scope, number);
}
