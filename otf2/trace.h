/*
 * A finished OTF2 archive: its definitions in plain arrays. Every id here is an index into one of
 * them, or NONE where that is said. No text is NULL, and any may hold any bytes.
 */
#pragma once

#include <otf2/otf2.h>

#include "base/id_map.h"
#include "base/sync_points.h"
#include "otf2/unpaired.h"
#include "protocol/code_traits.h"
#include "protocol/rank.h"
#include "protocol/trace_names.h"

struct region {
	const char *name, *canonical_name, *description, *file;
	uint32_t line;
	OTF2_RegionRole role;
	OTF2_Paradigm paradigm;
};

/** A node of the call tree. Its parent comes before it. */
struct context {
	uint32_t region;
	uint32_t parent; /**< NONE for a root. */
	const char *file;
	uint32_t line;		 /**< The one being executed; 0 if unknown. */
	enum code_trait trait;	 /**< Of a sampled address. */
	const char *instruction; /**< At a sampled address. */
};

/** A location group: a process, or what one process does on one accelerator. */
struct process {
	const char *name, *host;
	int rank;
	uint32_t rank_index; /**< Into the trace's ranks, if it has initialised MPI; or NONE. */
	bool is_accelerator;
	uint32_t creator;	/**< May be NONE. */
	const char *device;	/**< What its streams run on. */
	uint32_t device_node;	/**< The same for all groups on that device; NONE if unknown. */
	sync_points correction; /**< Of its times. See foreign_clocks.h. */
	uint32_t allowed_cpus;	/**< The most that one of its threads could use; 0 if unknown. */
};

struct location {
	const char *name;
	OTF2_LocationType type;
	uint32_t process; /**< A nameless one if its group is undefined. */
	int tid;	  /**< From its name; 0 if that has none. */
	uint64_t event_count;
	uint64_t reference; /**< OTF2's. */
	bool is_block_device;
};

struct team {
	uint32_t size;
	uint32_t *locations; /**< By rank; NONE where undefined. The first has forked it. */
};

struct rank_group {
	uint32_t size;
	uint32_t *members;     /**< Indices into the trace's ranks, or else beyond them. */
	bool is_self;	       /**< It has no members, and means whoever uses it. */
	bool has_global_ranks; /**< Events name their peers by those indices already. */
};

/** Of MPI. */
struct communicator {
	uint32_t reference; /**< OTF2's. */
	bool is_inter;	    /**< lo2s puts the members of both its groups into the first. */
	struct rank_group groups[2];
};

struct file {
	const char *path;
	bool is_block_device; /**< Has the block layer's requests, not a program's calls. */
};

/** One member of a metric, as one location records it. */
struct series {
	const char *name, *description, *unit;
	const char *scope; /**< What it measures, if not its location: "package 0". */
	OTF2_MetricMode mode;
	uint32_t location;
	uint32_t thread; /**< The CPU_THREAD location that it measures, or NONE. */
};

struct property {
	char *name, *value;
};

struct trace {
	char *anchor, *description, *creator;
	char *stem; /**< The anchor's path without its suffix. */
	ARRAY(struct property) properties;
	uint64_t duration; /**< Times are nanoseconds since the trace's start. */
	uint64_t lost_events;

	uint32_t cpu_count; /**< Of all its hosts; 0 if unknown. */
	bool has_totals;    /**< Some instances are folded. */
	const char *sample_event;
	uint64_t sample_period; /**< In nanoseconds if sample_is_timed. 0 if it varies. */
	bool sample_is_timed;
	uint64_t device_sample_period; /**< In nanoseconds. */

	ARRAY(struct region) regions;
	ARRAY(struct process) processes;
	ARRAY(struct location) locations;
	ARRAY(struct team) teams; /**< The communicators of threads. */
	/** The thread that stands for each MPI rank; NONE if that rank is not in the trace. */
	ARRAY(uint32_t) ranks;
	ARRAY(struct communicator) communicators;
	/* These three grow while a stream is read: contexts only where Enter and Leave are plain.
	 */
	ARRAY(struct file) files;
	ARRAY(struct context) contexts;
	ARRAY(struct series) series;

	struct references *references; /**< Private to this folder. */
};

/** @return Its number, or -1 for any other kind of location. */
int cpu_of_location(const struct location *location);

static inline bool is_stream(const struct location *location)
{
	return location->type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
}

static inline const struct process *process_of(const struct trace *trace, size_t location)
{
	return &trace->processes.items[trace->locations.items[location].process];
}

/** A group itself, or the process that uses it if it is an accelerator's. */
static inline uint32_t process_behind(const struct trace *trace, uint32_t index)
{
	const struct process *group = &trace->processes.items[index];
	return group->is_accelerator && group->creator != NONE ? group->creator : index;
}

/** The number of one of the trace's ranks. It differs from the index only in a second job. */
static inline int rank_at(const struct trace *trace, uint32_t index)
{
	uint32_t location = trace->ranks.items[index];
	return location == NONE ? (int)index : process_of(trace, location)->rank;
}

/** @return The value of a property of the archive, or NULL. */
const char *trace_property(const struct trace *trace, const char *name);
/** @return 0 without the property. */
uint64_t trace_number(const struct trace *trace, const char *name);

/** The part of a trace that is read. */
struct selection {
	uint64_t from, to; /**< UINT64_MAX for the trace's end. */
	int tid;	   /**< 0 for all. */
	int rank;	   /**< NO_RANK for all. */
	uint32_t location; /**< NONE for all. */
};

#define WHOLE_TRACE ((struct selection){ .to = UINT64_MAX, .rank = NO_RANK, .location = NONE })

bool selection_has(const struct selection *selection, const struct trace *trace, uint32_t location);
bool selection_is_whole(const struct selection *selection, const struct trace *trace);
