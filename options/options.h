/* The settings of a run, from the command line and the LO2S_ variables. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/memory.h"
#include "base/nearest.h"
#include "collectors/settings.h"
#include "protocol/rank.h"
#include "protocol/shm.h"

enum options_action {
	ACTION_RECORD,
	ACTION_RECOVER,
	ACTION_CHECK,
	ACTION_LIST_EVENTS,
	ACTION_LIST_TRACEPOINTS,
	ACTION_LIST_KNOBS,
	ACTION_DUMP_CONFIG, /**< Has become ACTION_DONE when options_parse() returns. */
	ACTION_DONE,	    /**< A question such as --help has been answered. */
};

/** For a feature that is on where possible, but an error to lack when asked for by name. */
enum choice {
	CHOICE_DEFAULT,
	CHOICE_ON,
	CHOICE_OFF,
};

/** CLOCK_MONOTONIC_RAW, to which the times of perf's own clock are converted. */
#define CLOCK_FOR_PEBS INT32_MAX

enum dwarf_level {
	DWARF_AS_RECORDED, /**< Only for --recover. */
	DWARF_NONE,
	DWARF_LOCAL,
	DWARF_FULL,
};

/** Numbers are 0 and strings NULL where the user left the choice to the writer. */
struct options {
	enum options_action action;
	char **arguments; /**< The program's, or the folders to recover. Ends with NULL. */
	int log_level;	  /**< From the next two. */
	bool quiet;
	uint64_t verbosity;

	const char *output_trace; /**< With its {FIELDS} still in it. */
	const char *output_link;
	bool convert;

	pid_t pid;
	bool drop_root;
	const char *as_user;
	bool wait_children;
	uint64_t delay_ns, duration_ns;
	const char *ranks; /**< A valid list; see protocol/rank.h. */

	uint64_t mmap_pages;	/**< A power of two, or 0. */
	uint64_t ringbuf_pages; /**< A power of two. */
	uint64_t readout_interval_ns;
	uint64_t userspace_readout_interval_ns; /**< 0: as readout_interval_ns. */
	uint64_t perf_readout_interval_ns, ringbuf_read_interval_ns;
	int clock_choice; /**< A clock, or CLOCK_FOR_PEBS. */
	clockid_t clock;

	bool all_cpus_sampling;
	enum choice sampling, kernel, scheduling;
	const char *event;
	uint64_t count, frequency;
	bool call_graph;
	uint64_t stack_bytes; /**< Never 0; a multiple of 8, at most 65528. */
	bool frame_pointers, python;
	enum choice disassemble;
	enum dwarf_level dwarf;

	bool openmp, posix_io;

	struct option_list metric_events, userspace_metric_events;
	bool standard_metrics;
	const char *metric_leader;
	uint64_t metric_frequency, metric_count;
	bool start_paused;
	struct option_list kernel_metrics;
	struct kernel_choice kernel_choice; /**< From those names. */

	struct collector_settings collectors;

	/* Accepted for the sake of existing command lines. */
	const char *socket, *ld_library_path;
	bool no_ip;
	/** The writer fills this in: the program's first process, or 0 for the whole node. */
	int program_pid;
};

/**
 * Reads the flags, then the variables that they leave open, and sets the log level.
 *
 * @param arguments Without the command's own name; ends with NULL. The result points into them.
 * @return false after printing one line with the cause and the remedy.
 */
bool options_parse(char **arguments, struct options *ret);

/** Releases the lists of repeatable options, also after options_parse() has failed. */
void options_free(struct options *options);

/** Tells of options that have no effect and of mistyped variables. Call it once in a run. */
void options_print_notes(const struct options *options);

/**
 * The trace folder's name, with its {FIELDS} filled in. The caller frees it.
 *
 * @return NULL after printing an error.
 */
char *options_trace_name(const struct options *options, pid_t program);

/** This process's, or NO_RANK where no MPI launcher has started it. */
int own_rank(void);

struct identity {
	bool change; /**< false without -u and -U, or if they name the current user. */
	const char *name;
	uid_t uid;
	gid_t gid;
};

/** Whom the program is to run as. @return false after printing an error. */
bool options_identity(const struct options *options, struct identity *ret);
