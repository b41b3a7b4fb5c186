/* Tells the spool about the run and the machine. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "writer/spool/writer.h"

void define_property(struct spool_writer *spool, const char *name, const char *value);
void define_clock_pair(struct spool_writer *spool, const struct trace_clock *clock);
/** @param arguments Empty for the command line that @p pid has. */
void define_run(struct spool_writer *spool, char *const *arguments, int pid);

void define_topology(struct spool_writer *spool);
/** A sentence for the summary. */
void define_note(struct spool_writer *spool, const char *sentence);

/* The CPU time of the program, the writer and the node, as the kernel has accounted it. */

/** In nanoseconds. Each is 0 if unknown. */
struct cpu_times {
	uint64_t program; /**< Of the first process, and of the descendants that were waited for. */
	uint64_t writer;
	uint64_t node;		/**< Of all that ran on the CPUs that the job may use. */
	ARRAY(uint64_t) stolen; /**< By CPU: what a virtual machine's host has taken. */
};

/** Leaves out the program's. The caller frees `stolen`. */
struct cpu_times cpu_times_read(void);
/** With the descendants that it has waited for. @return 0 if it is gone. */
uint64_t cpu_time_of_process(int pid);
/** Makes properties of the trace of what has been added between two readings. */
void cpu_times_define(struct spool_writer *spool, const struct cpu_times *first,
		      const struct cpu_times *last);
