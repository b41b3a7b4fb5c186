/* The settings of a run, from the command line and the LO2S_ variables. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/memory.h"
#include "base/nearest.h"
#include "protocol/accelerator.h"
#include "protocol/rank.h"
#include "protocol/shm.h"

enum options_action {
	ACTION_RECORD,
	ACTION_RECOVER,
	ACTION_CHECK,
	ACTION_LIST,	    /**< Of the collector whose list_option is action_name. */
	ACTION_DUMP_CONFIG, /**< Has become ACTION_DONE when options_parse() returns. */
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_DONE, /**< A question such as --help has been answered. */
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
	const char *action_name; /**< The option that has chosen it. */
	char **arguments;	 /**< The program's, or the folders to recover. Ends with NULL. */
	int log_level;		 /**< From the next two. */
	bool quiet;
	uint64_t verbosity;

	const char *output_trace; /**< With its {FIELDS} still in it. */
	const char *output_link;
	/** For a rank that lo2s-run has put behind a launcher: where its own folder belongs. */
	const char *job_folder;
	bool convert;
	bool full_detail;
	uint64_t max_size;

	pid_t pid;
	bool all_cpus;	    /**< System mode; -A and --cgroup set it too. */
	const char *cgroup; /**< For cgroup_open(); NULL for all tasks. */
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

	enum choice scheduling, disassemble;
	enum dwarf_level dwarf;
	bool python, openmp, mpi, posix_io, start_paused;
	string_list kernel_metrics;
	struct kernel_choice kernel_choice; /**< From those names. */

	/* Accepted for the sake of existing command lines. */
	const char *socket, *ld_library_path;
	bool no_ip;
};

extern struct options run_options;

/** For a collector's own interval, which is 0 where the user left it to -i. */
static inline uint64_t interval_or_default(uint64_t interval_ns)
{
	return interval_ns ? interval_ns : run_options.readout_interval_ns;
}

struct option_row;

/**
 * Reads the flags, then the variables that they leave open, into the rows' settings, which
 * then point into @p argv. Sets the log level.
 *
 * @param groups For option_table_build().
 * @return false after printing one line with the cause and the remedy.
 */
bool options_parse(int argc, char **argv, const struct option_row *const *groups);

/**
 * For options_parse(): fills in kernel_choice. Without --kernel-metric, TAU's variables are read.
 *
 * @return false after printing an error.
 */
bool choose_kernel_metrics(void);

/** Tells of options that have no effect and of mistyped variables. Call it once in a run. */
void options_print_notes(void);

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
	char name[LOGIN_NAME_MAX];
	uid_t uid;
	gid_t gid;
};

/** Whom the program is to run as. @return false after printing an error. */
bool options_identity(struct identity *ret);
