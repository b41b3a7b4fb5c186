/* Tells the spool about the run and the machine. */
#pragma once

#include "base/clock.h"
#include "writer/spool/writer.h"

void define_property(struct spool_writer *spool, const char *name, const char *value);
void define_clock_pair(struct spool_writer *spool, const struct trace_clock *clock);
/** @param arguments Empty for the command line that @p pid has. */
void define_run(struct spool_writer *spool, char *const *arguments, int pid);

void define_topology(struct spool_writer *spool);
/** A sentence for the summary. */
void define_note(struct spool_writer *spool, const char *sentence);
