/* What the files of this folder share: the OTF2 reader, and the meaning of its references. */
#pragma once

#include "report/input/stream.h"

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
	uint64_t period;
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
};

struct source {
	OTF2_Reader *reader;
	char *stem; /**< The anchor's path without its suffix. */
	uint64_t start_ticks, ticks_per_second;
	OTF2_AttributeRef path_attribute, errno_attribute, bytes_attribute;

	struct id_map maps[DEFINITION_KINDS];
	ARRAY(char *) strings;
	ARRAY(struct source_line) source_lines;
	ARRAY(struct generator) generators;
	ARRAY(struct tree_node) nodes;
	ARRAY(struct team) groups;	       /**< Own the members of the teams. */
	uint32_t all_locations[UINT8_MAX + 1]; /**< By paradigm: its group of those, plus 1. */
	ARRAY(struct metric_member) members;
	ARRAY(uint32_t) metric_members;
	ARRAY(struct metric) metrics;

	struct hash_map files_by_string; /**< These four hold an index plus 1. */
	struct hash_map threads_by_tid;
	struct hash_map plain_contexts;
	struct hash_map first_series; /**< By location and metric. */
	ARRAY(bool) has_mappings;     /**< By location: its local definitions have been read. */
};

static inline uint32_t source_find(const struct source *source, enum definition_kind kind,
				   uint64_t reference)
{
	return id_map_get(&source->maps[kind], reference + 1);
}

static inline uint64_t source_nanoseconds(const struct source *source, uint64_t ticks)
{
	if (likely(source->ticks_per_second == NS_PER_S))
		return ticks;
	return (uint64_t)((unsigned __int128)ticks * NS_PER_S / source->ticks_per_second);
}

/* trace.c */
/** OTF2 reads on past the end of a file that is cut. @return false after printing an error. */
bool source_file_is_whole(const char *path);
/** OTF2 takes zeros for the end of a chunk, and reads the last chunk again and again. */
uint64_t source_most_records(const char *path);

/* definitions.c */
OTF2_ErrorCode definitions_read(struct trace *trace);

/* implied.c */
/** @return NONE if the string is undefined. */
uint32_t implied_file(struct trace *trace, OTF2_StringRef path);
/** The series of a metric's members follow each other. */
uint32_t implied_first_series(struct trace *trace, uint32_t location, uint32_t metric);
uint32_t implied_context(struct trace *trace, uint32_t parent, uint32_t region);
