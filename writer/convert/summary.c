/* The closing lines: where the trace is, what it holds and lacks, and how to look at it. */
#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/folder.h"
#include "writer/convert/text.h"
#include "writer/convert/trace.h"

#define MAX_REMARKS 12
#define MAX_BINARIES 3

static void print_remarks(const struct remarks *remarks, size_t limit, const char *what,
			  __typeof__(log_info) *print)
{
	size_t count = remarks->counts.count;
	if (log_enabled(LOG_VERBOSE) || count == limit + 1)
		limit = count;
	for (size_t i = 0; i < min_u64(count, limit); i++) {
		AUTO_FREE char *line = remarks_line(remarks, i);
		print("%s", line);
	}
	if (count > limit)
		print("and %zu more %s; the trace's property LO2S::NOTES lists them", count - limit,
		      what);
}

static char *describe_duration(uint64_t nanoseconds)
{
	if (nanoseconds < NS_PER_S)
		return xasprintf("%.1f ms", (double)nanoseconds / NS_PER_MS);
	return xasprintf("%.2f s", (double)nanoseconds / NS_PER_S);
}

static void print_contents(const struct trace *trace)
{
	const struct totals *totals = &trace->totals;
	char line[1024];
	size_t length = 0, processes = 0, threads = 0, cpus = 0;
	array_for_each (process, &trace->processes)
		processes += process->kind == GROUP_PROCESS;
	array_for_each (thread, &trace->threads) {
		threads += thread->kind == IS_THREAD;
		cpus += thread->kind == IS_ACTIVITY &&
			strstr(trace_text(trace, thread->name), " for cpu ");
	}
#define ADD(...) (length += (size_t)snprintf(line + length, sizeof(line) - length, __VA_ARGS__))
	AUTO_FREE char *duration = describe_duration(totals->last_time - totals->first_time);
	ADD("%s, ", duration);
	if (cpus)
		ADD(COUNTED_FORMAT ", ", COUNTED(cpus, "CPU", "CPUs"));
	if (threads || !cpus)
		ADD(COUNTED_FORMAT ", " COUNTED_FORMAT ", ",
		    COUNTED(processes, "process", "processes"),
		    COUNTED(threads, "thread", "threads"));
	ADD(COUNTED_FORMAT, COUNTED(totals->samples, "sample", "samples"));
	if (trace->sampling.event != NONE && *trace_text(trace, trace->sampling.event))
		ADD(" of %.200s", trace_text(trace, trace->sampling.event));
	if (totals->parallel_regions)
		ADD(", " COUNTED_FORMAT,
		    COUNTED(totals->parallel_regions, "OpenMP region", "OpenMP regions"));
	if (totals->kernels || totals->transfers)
		ADD(", " COUNTED_FORMAT " and " COUNTED_FORMAT " on devices",
		    COUNTED(totals->kernels, "kernel", "kernels"),
		    COUNTED(totals->transfers, "transfer", "transfers"));
	if (totals->device_samples)
		ADD(", " COUNTED_FORMAT " on devices",
		    COUNTED(totals->device_samples, "sample", "samples"));
	if (totals->io_calls) {
		AUTO_FREE char *read = text_size(totals->bytes_read);
		AUTO_FREE char *written = text_size(totals->bytes_written);
		ADD(", " COUNTED_FORMAT " (%s read, %s written)",
		    COUNTED(totals->io_calls, "I/O call", "I/O calls"), read, written);
	}
#undef ADD
	log_info("%s", line);
}

void print_summary(const struct trace *trace, const char *folder_name, uint64_t size)
{
	AUTO_FREE char *size_text = text_size(size);
	log_info("trace written to %s (%s)", folder_name, size_text);
	print_contents(trace);
	print_remarks(&trace->losses, MAX_REMARKS, "causes of loss", log_warning);
	print_remarks(&trace->notes, MAX_REMARKS, "notes", log_info);
	print_remarks(&trace->unusable_binaries, MAX_BINARIES, "such binaries", log_warning);
	if (trace->totals.supplied || trace->totals.skipped)
		log_verbose("to balance the trace, %" PRIu64 " ends were supplied and %" PRIu64
			    " ends without a beginning were skipped",
			    trace->totals.supplied, trace->totals.skipped);

	AUTO_FREE char *word = shell_word(folder_name);
	log_info("view it in Vampir, or with: lo2s-report %s", word);
}
