/*
 * All of a trace but its events. An item's index in its array is its reference in the archive,
 * and a name is a reference to a string.
 */
#pragma once

#include <otf2/otf2.h>

#include "base/id_map.h"
#include "protocol/metric.h"
#include "writer/convert/remarks.h"
#include "writer/convert/work.h"
#include "writer/spool/reader.h"

#define UNKNOWN_NAME "<unknown>"
#define MAX_STRING_SIZE MIB
#define MAX_CLOCK_PAIRS 256
/** Later times would be taken for OTF2's undefined one, or for negative. */
#define MAX_TIME ((uint64_t)INT64_MAX)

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
	POSIX_PARADIGM,
	BLOCK_PARADIGM,
};
enum {
	CPU_METRIC
};
enum {
	ATTRIBUTE_PATH,
	ATTRIBUTE_ERRNO,
	ATTRIBUTE_OFFSET,
	ATTRIBUTE_NEW_PATH,
	ATTRIBUTE_BYTES,
	ATTRIBUTE_CORRELATION,
};

enum {
	DEPENDENCE_PARAMETERS = 4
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

/** Or any other location group. Its index also names its thread contingent. */
struct process {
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

/** Or any other location. */
struct thread {
	enum location_kind kind;
	uint64_t tid;
	uint32_t name, process;
	const struct spool_stream_index *stream; /**< NULL if no event reached the spool. */
	uint64_t written_events;
	/** Activities that overlap on a stream go to further lanes, each a location. */
	uint32_t lane;
	uint64_t *earliest_starts; /**< See activities.h. Lane 0 owns them. */
};

struct module {
	char *build_id, *path, *image;
	size_t image_size;
	/** The spool's copy of a file that has left its path. It is whole once it has a path. */
	struct {
		int fd;
		uint64_t size;
		char *path;
	} copy;
};

/** A region of the spool. Its code sites may make several of the archive's out of it. */
struct region_template {
	uint32_t name;
	enum spool_role role;
	enum spool_naming naming;
};

struct node {
	uint32_t parent, region, site; /**< Each may be NONE. */
	uint32_t context;
	bool is_leaf;
};

/** See struct construct. */
struct site_construct {
	uint32_t name; /**< NONE unless the site is in the outlined body of one. */
	uint32_t file, line;
	bool has_holder;
};

/** A place in a binary. */
struct site {
	uint64_t offset;
	uint32_t module;
	uint32_t first_frame, frame_count;
	bool is_sampled;      /**< By a leaf. */
	uint32_t instruction; /**< EMPTY_STRING without one. */
	struct site_construct construct;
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
	/** The places that it and its descendants take in a depth-first order. */
	uint32_t order, subtree_size;
	uint32_t instruction; /**< EMPTY_STRING without one. */
	bool is_io_call;
};

struct handle {
	uint64_t descriptor;
	uint32_t file, process; /**< Each may be NONE. */
	uint32_t flags;
	bool inherited, is_device;
};

/** From this instance on, a series has these members. */
struct team_change {
	uint64_t series, instance;
	uint32_t team, arrival;
};

struct member {
	uint32_t name, unit, description;
	uint8_t mode, type, base; /**< As OTF2 numbers them. */
	int64_t exponent;
};

/** Its reference is its index plus 1, after CPU_METRIC. */
struct metric {
	ARRAY(struct member) members;
	uint32_t class; /**< Its own index, unless it is another metric with a scope. */
	uint32_t recorder;
	uint64_t scope, scope_number;
};

struct totals {
	uint64_t first_time, last_time;
	uint64_t samples, parallel_regions, io_calls, bytes_read, bytes_written;
	uint64_t kernels, transfers, device_samples;
	uint64_t undefined, unreadable, skipped, supplied, without_lane;
};

struct trace {
	struct progress progress;
	struct spool_reader spool;
	struct string_set strings;
	size_t longest_string;

	char *command;
	struct string_set property_names;
	ARRAY(char *) property_values;
	struct remarks losses, notes, unusable_binaries;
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
		enum spool_dwarf lines;
	} sampling;
	uint64_t device_sample_period; /**< In nanoseconds; 0 if no device is sampled. */

	ARRAY(struct cpu) cpus;
	ARRAY(struct process) processes;
	ARRAY(struct thread) threads;
	struct id_map process_ids, thread_ids;
	struct string_set node_locations; /**< The names of those that belong to no process. */

	ARRAY(struct module) modules;
	struct string_set module_keys;
	ARRAY(struct region_template) region_templates;
	ARRAY(struct node) nodes;
	ARRAY(struct site) sites;
	struct hash_map site_by_address;
	struct id_map jit_names; /**< From an offset in JIT_MODULE to a string. */
	struct id_map module_ids, region_ids, node_ids;
	ARRAY(struct frame) frames;
	struct string_set regions; /**< Of struct region. */
	ARRAY(struct source_line) source_lines;
	ARRAY(struct context) contexts;
	uint32_t gap_context; /**< ROOT_CONTEXT if the spool has no gaps. */

	ARRAY(uint32_t) file_names;
	ARRAY(struct handle) handles;
	struct id_map file_ids, file_by_name, handle_ids;

	struct string_set teams; /**< Of threads by rank, as uint64_t. */
	ARRAY(struct team_change) team_changes;

	ARRAY(struct metric) metrics;
	struct id_map metric_ids;

	struct totals totals;
};

/* definitions.c */
/** Reads the definitions. trace_deinit() must follow whatever the result. */
enum spool_status trace_init(struct trace *trace, int spool_fd, _Atomic uint32_t *heartbeat);
void trace_deinit(struct trace *trace);
uint32_t trace_string(struct trace *trace, const char *text);
uint32_t trace_bytes(struct trace *trace, const char *text, size_t size);

/* definitions_run.c */
/** @return The value that the spool gives LO2S::<name>, or NULL. */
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

/** The teams' communicators follow the processes' thread contingents. */
static inline uint32_t team_communicator(const struct trace *trace, size_t team)
{
	return (uint32_t)(trace->processes.count + team);
}

static inline uint32_t team_size(const struct trace *trace, size_t team)
{
	return (uint32_t)(trace->teams.strings.items[team].size / sizeof(uint64_t));
}

/* metrics.c */
void metrics_deinit(struct trace *trace);

/* sites.c */
/** Gives every site its frames. */
void trace_resolve_sites(struct trace *trace);

/* python.c */
/** Adds a note if --python was given in vain. */
void trace_check_python(struct trace *trace);

/* contexts.c */
uint32_t trace_region(struct trace *trace, const struct region *region);
/** Gives every node its calling context. */
void trace_build_contexts(struct trace *trace);

static inline const struct region *trace_region_at(const struct trace *trace, size_t region)
{
	return (const void *)trace->regions.strings.items[region].text;
}

/* properties.c */
void write_properties(const struct trace *trace, OTF2_Archive *archive);

/* summary.c */
void print_summary(const struct trace *trace, const char *folder_name, uint64_t size);
