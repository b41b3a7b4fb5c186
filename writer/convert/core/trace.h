/*
 * All of a trace but its events. An item's index in its array is its reference in the archive,
 * and a name is a reference to a string.
 */
#pragma once

#include <otf2/otf2.h>

#include "base/id_map.h"
#include "protocol/trace_names.h"
#include "writer/convert/core/messages.h"
#include "writer/convert/core/progress.h"
#include "writer/convert/module_list.h"
#include "writer/spool/reader.h"

#define MAX_STRING_SIZE MIB
#define MAX_CLOCK_PAIRS 256
/** Later times would be taken for OTF2's undefined one, or for negative. */
#define MAX_TIME ((uint64_t)INT64_MAX)

#define CONVERT_MODULE_NUMBER(name) CONVERT_MODULE_##name,
enum {
	CONVERT_MODULES(CONVERT_MODULE_NUMBER) CONVERT_MODULE_COUNT
};

/*
 * A module keeps its own state in parts that only it defines: trace->io is a struct io_trace, and
 * an event writer's io is a struct io_location.
 */
#define TRACE_PART(name) struct name##_trace *(name);
#define LOCATION_PART(name) struct name##_location *(name);
#define PARTS_OF_MODULES(PART)                                                                     \
	union {                                                                                    \
		struct {                                                                           \
			CONVERT_MODULES(PART)                                                      \
		};                                                                                 \
		void *parts[CONVERT_MODULE_COUNT];                                                 \
	}

/* References that are the same in every trace. */
enum {
	EMPTY_STRING
};
enum {
	ROOT_CONTEXT
};
enum {
	SAMPLE_GENERATOR,
	DEVICE_SAMPLE_GENERATOR,
};

enum {
	ATTRIBUTE_PATH,
	ATTRIBUTE_ERRNO,
	ATTRIBUTE_OFFSET,
	ATTRIBUTE_NEW_PATH,
	ATTRIBUTE_BYTES,
	ATTRIBUTE_CORRELATION,
	ATTRIBUTE_PERIOD,
	ATTRIBUTE_HOLDER,
	ATTRIBUTE_PAGE,
	/* Only a trace with totals or MPI has these. */
	ATTRIBUTE_CONTEXT,
	ATTRIBUTE_INTERRUPTED,
	ATTRIBUTE_OPERATION,
	/* Only one with MPI has these. */
	ATTRIBUTE_RECEIVER,
	ATTRIBUTE_POLLED,
	ATTRIBUTE_SEQUENCE,
	ATTRIBUTE_TAG,
	ATTRIBUTE_COMMUNICATOR,
	ATTRIBUTE_ROOT,
};

struct wall_pair {
	uint64_t trace_time, wall_time;
};

struct cpu {
	uint64_t number, core, package;
};

enum group_kind {
	GROUP_PROCESS,
	GROUP_MACHINE, /**< Holds the locations that belong to no process. */
	GROUP_ACCELERATOR,
};

/** A process, an accelerator or the machine. Its index also names its thread contingent. */
struct location_group {
	uint64_t pid;
	uint32_t name, parent;
	uint64_t rank; /**< Its MPI rank plus one, or 0. */
	enum group_kind kind;
	uint32_t device;       /**< An accelerator's name on the node. */
	uint64_t allowed_cpus; /**< 0 if unknown. */
};

enum location_kind {
	IS_THREAD,
	IS_METRICS,
	IS_ACTIVITY,
	IS_STREAM,
};

struct writer {
	enum location_kind kind;
	uint64_t tid;
	uint32_t name, group;
	const struct spool_stream_index *stream; /**< NULL if no event reached the spool. */
	uint64_t written_events;
	/** Activities that overlap on a stream go to further sub-streams, each a location. */
	uint32_t substream;
	uint64_t *earliest_starts; /**< See activities.h. Sub-stream 0 owns them. */
};

struct dso {
	char *build_id, *path, *image;
	size_t image_size;
	/** The spool's copy of a file that has left its path. It is whole once it has a path. */
	struct {
		int fd;
		uint64_t size;
		char *path;
	} copy;
};

/** A region of the spool. Its code addresses may make several of the archive's out of it. */
struct region_template {
	uint32_t name;
	enum spool_role role;
	enum spool_naming naming;
};

struct node {
	uint32_t parent, region, address; /**< Each may be NONE. */
	uint32_t context;
	bool is_leaf;
};

/** See struct construct. */
struct address_construct {
	uint32_t name; /**< NONE unless the address is in the outlined body of one. */
	uint32_t file, line;
	bool has_holder;
};

struct code_address {
	uint64_t offset;
	uint32_t dso;
	uint32_t first_frame, frame_count;
	bool is_sampled;      /**< By a leaf. */
	uint8_t trait;	      /**< enum code_trait */
	uint32_t instruction; /**< EMPTY_STRING without one. */
	struct address_construct construct;
};

struct frame {
	uint32_t function;   /**< A region. */
	uint32_t file, line; /**< The file may be NONE. */
};

/** Compared as bytes, so it has no padding. */
struct region {
	uint32_t name, canonical_name, description, file, line;
	uint16_t role, paradigm;
};

struct source_line {
	uint32_t file, line;
};

struct context {
	uint32_t parent, region, source_line, depth;
	/** The positions that it and its descendants take in a depth-first order. */
	uint32_t order, subtree_size;
	uint32_t instruction; /**< EMPTY_STRING without one. */
	uint8_t trait;	      /**< enum code_trait */
	bool is_io_call, is_mpi_call;
};

struct totals {
	uint64_t first_time, last_time;
	uint64_t samples, io_calls, mpi_calls;
	uint64_t undefined, unreadable; /**< Events that were not written. */
	uint64_t skipped, supplied; /**< Ends without a beginning, and ends that were missing. */
};

/** What the totals stand for. The summary adds it to the counts of events. */
struct folded_counts {
	_Atomic uint64_t instances, switches, parallel_regions, io_calls, bytes_read, bytes_written;
	_Atomic uint64_t kernels, transfers, mpi_calls, messages;
};

struct trace {
	const struct convert_module *const *module_table;
	struct progress progress;
	struct spool_reader spool;
	struct string_set strings;
	size_t longest_string;

	char *command;
	struct string_set property_names;
	ARRAY(char *) property_values;
	struct messages losses, notes, unusable_binaries;
	struct {
		ARRAY(struct wall_pair) kept;
		struct wall_pair last;
		uint64_t seen;
		unsigned halvings;
	} clock;
	bool finished;
	/** The latest time at which the recording is known to have gone on. */
	uint64_t end_time;
	struct {
		uint32_t event;
		uint64_t period;
		bool in_nanoseconds, has_leaves;
		_Atomic uint32_t weights; /**< A bit for each weight that a sample has. */
		enum spool_dwarf lines;
	} sampling;
	uint64_t device_sample_period; /**< In nanoseconds; 0 if no device is sampled. */

	ARRAY(struct cpu) cpus;
	ARRAY(struct location_group) groups;
	ARRAY(struct writer) locations;
	struct id_map group_ids, location_ids;
	struct string_set node_locations; /**< The names of those that belong to no process. */

	ARRAY(struct dso) dsos;
	struct string_set dso_keys;
	ARRAY(struct region_template) region_templates;
	ARRAY(struct node) nodes;
	ARRAY(struct code_address) addresses;
	struct hash_map address_by_address;
	struct id_map jit_names; /**< From an offset in JIT_DSO to a string. */
	struct id_map dso_ids, region_ids, node_ids;
	ARRAY(struct frame) frames;
	struct string_set regions; /**< Of struct region. */
	ARRAY(struct source_line) source_lines;
	ARRAY(struct context) contexts;
	uint32_t gap_context; /**< ROOT_CONTEXT if the spool has no gaps. */

	struct totals totals;
	struct folded_counts folded;
	bool has_mpi;
	size_t largest_group; /**< Of MPI. */
	uint32_t team_count;
	uint32_t metric_count, metric_member_count; /**< The references given so far. */
	PARTS_OF_MODULES(TRACE_PART);
};

uint32_t trace_string(struct trace *trace, const char *text);
uint32_t trace_bytes(struct trace *trace, const char *text, size_t size);

static inline uint32_t name_of(struct trace *trace, const struct spool_record *record)
{
	return trace_bytes(trace, record->text, record->text_size);
}

/** @return The value that the spool gives a property of trace_names.h, or NULL. */
const char *trace_property(const struct trace *trace, const char *name);

static inline const char *trace_text(const struct trace *trace, uint32_t string)
{
	return trace->strings.strings.items[string].text;
}

/** 0 if the spool does not tell. */
static inline uint64_t trace_start_time(const struct trace *trace)
{
	return trace->clock.kept.count ? trace->clock.kept.items[0].trace_time : 0;
}

uint32_t trace_region(struct trace *trace, const struct region *region);

static inline const struct region *trace_region_at(const struct trace *trace, size_t region)
{
	return (const void *)trace->regions.strings.items[region].text;
}
