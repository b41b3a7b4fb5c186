/* Resolves OTF2's references to indices into a trace's arrays. Private to this folder. */
#pragma once

#include <pthread.h>

#include "otf2/trace.h"

enum definition_kind {
	DEFINED_STRING,
	DEFINED_REGION,
	DEFINED_SOURCE_LINE,
	DEFINED_CONTEXT,
	DEFINED_GENERATOR,
	DEFINED_NODE,
	DEFINED_PROCESS,
	DEFINED_LOCATION,
	DEFINED_GROUP,
	DEFINED_TEAM,
	DEFINED_RANK_GROUP,
	DEFINED_COMMUNICATOR,
	DEFINED_WINDOW, /**< To the index of its communicator. */
	DEFINED_MEMBER,
	DEFINED_METRIC,
	DEFINED_IO_PARADIGM, /**< To the index of its name. */
	DEFINED_FILE,
	DEFINED_HANDLE, /**< To the index of its file. */
	DEFINITION_KINDS,
};

struct source_line {
	const char *file;
	uint32_t line;
};

/** What triggers samples. The ranks of a merged trace may each have another. */
struct generator {
	const char *event;
	uint64_t period, weight;
	bool is_timed;
};

struct tree_node {
	const char *name, *host;
	bool is_host;
};

struct metric_member {
	struct series series;
	double scale;
};

struct metric {
	uint32_t first_member, member_count; /**< In metric_members. */
	const char *scope;
	uint32_t scope_location;
	bool is_totals;
};

/** See shards.h. */
struct shard {
	OTF2_Reader *reader;
	pthread_mutex_t lock; /**< For opening and closing files. Reading one needs none. */
};

struct references {
	OTF2_Reader *reader;
	ARRAY(struct shard) shards;
	uint64_t start_ticks, ticks_per_second;
	OTF2_AttributeRef path_attribute, errno_attribute, bytes_attribute;
	OTF2_AttributeRef context_attribute, interrupted_attribute, operation_attribute;
	OTF2_AttributeRef period_attribute, holder_attribute, page_attribute;
	OTF2_AttributeRef receiver_attribute, polled_attribute, sequence_attribute;
	struct unpaired_references unpaired;

	struct id_map maps[DEFINITION_KINDS];
	ARRAY(char *) strings;
	ARRAY(struct source_line) source_lines;
	/** For the decoding threads, as the trace's contexts move when they grow. */
	ARRAY(uint32_t) context_regions;
	ARRAY(struct generator) generators;
	ARRAY(struct tree_node) nodes;
	ARRAY(struct team) groups;	       /**< Own the members of the teams. */
	uint32_t all_locations[UINT8_MAX + 1]; /**< By paradigm: its group of those, plus 1. */
	ARRAY(struct rank_group) rank_groups;  /**< Own the members of the communicators. */
	ARRAY(struct metric_member) members;
	ARRAY(uint32_t) metric_members;
	ARRAY(struct metric) metrics;

	struct hash_map files_by_string; /**< These four hold an index plus 1. */
	struct hash_map threads_by_tid;
	struct hash_map plain_contexts;
	struct hash_map first_series; /**< By location and metric. */
	ARRAY(bool) has_mappings;     /**< By location: its local definitions have been read. */
};

static inline uint32_t references_find(const struct references *references,
				       enum definition_kind kind, uint64_t reference)
{
	return id_map_get(&references->maps[kind], reference + 1);
}

static inline uint64_t ticks_to_nanoseconds(const struct references *references, uint64_t ticks)
{
	if (likely(references->ticks_per_second == NS_PER_S))
		return ticks;
	return (uint64_t)((unsigned __int128)ticks * NS_PER_S / references->ticks_per_second);
}

/* Files, series and contexts need no definition: each is made at its first mention. */

/** @return NONE if the string is undefined. */
uint32_t implied_file(struct trace *trace, OTF2_StringRef path);
/** The series of a metric's members follow each other. */
uint32_t implied_first_series(struct trace *trace, uint32_t location, uint32_t metric);
uint32_t implied_context(struct trace *trace, uint32_t parent, uint32_t region);
