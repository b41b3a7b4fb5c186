#include "writer/convert/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/archive_files.h"
#include "writer/convert/code/code.h"
#include "writer/convert/core/hooks.h"
#include "writer/convert/properties.h"
#include "writer/convert/read_spool.h"
#include "writer/convert/summary.h"
#include "writer/convert/write_events.h"
#include "writer/spool/room.h"

/** The most that OTF2 takes to store a member of a group. */
#define MEMBER_SIZE 9
/* About how much larger than its spool a trace is, and what two files take on a disk. */
#define TRACE_PER_SPOOL 3
#define LARGEST_TRACE_PER_SPOOL 4
#define TOO_LARGE "the folder would exceed --max-size"
#define SMALLEST_LOCATION (8 * KIB)

static void report_unusable_spool(const struct trace *trace, enum spool_status status,
				  const char *folder_name)
{
	if (status == SPOOL_TOO_NEW)
		log_error("the spool in %s has version %" PRIu32 ", but this lo2s reads up to %d; "
			  "recover it with the lo2s that recorded it",
			  folder_name, trace->spool.version, SPOOL_VERSION);
	else if (status == SPOOL_FOREIGN)
		log_error("%s/" SPOOL_FILE_NAME
			  " is not a spool of lo2s; name the output folder of "
			  "a run",
			  folder_name);
	else
		log_error("cannot read the spool in %s: %m; try lo2s-run --recover once it is "
			  "readable",
			  folder_name);
}

/** Adds what only the conversion can know to the losses that the spool states. */
static void complete_losses(struct trace *trace, uint64_t unspooled_events)
{
	struct messages *losses = &trace->losses;
	const struct spool_damage *damage = &trace->spool.damage;
	uint64_t unreadable = damage->events + trace->totals.unreadable;
	if (unspooled_events)
		messages_printf(losses, unspooled_events, SPOOL_FAILURE_SENTENCE);
	if (unreadable || damage->bytes || damage->blocks)
		messages_printf(losses, unreadable,
				"the spool was damaged or cut short; its whole blocks were kept");
	if (trace->totals.undefined)
		messages_printf(losses, trace->totals.undefined,
				"they refer to definitions that the spool lacks");
	if (!trace->finished)
		messages_printf(losses, 0,
				"the recording was interrupted, so the trace lacks its end");
}

static void complete_time_span(struct trace *trace)
{
	struct totals *totals = &trace->totals;
	if (trace->clock.kept.count)
		totals->first_time =
			min_u64(totals->first_time, trace->clock.kept.items[0].trace_time);
	totals->last_time = max_u64(totals->last_time, trace->end_time);
}

/** Other ranks, or the job's next step, may be writing their results to the same disk. */
static bool would_fill_disk(const struct trace *trace, const struct convert_job *job)
{
	struct stat spool;
	if (fstat(job->spool_fd, &spool))
		return false;
	uint64_t size = TRACE_PER_SPOOL * (uint64_t)spool.st_size +
			SMALLEST_LOCATION * trace->locations.count;
	return size > room_beside(job->spool_fd) / 2 / room_sharers(job->spool_fd);
}

/** @param trace_size 0 for an estimate from above. */
static bool exceeds_max_size(const struct trace *trace, const struct convert_job *job,
			     uint64_t trace_size)
{
	struct stat spool;
	if (!job->max_size || fstat(job->spool_fd, &spool))
		return false;
	if (!trace_size)
		trace_size = LARGEST_TRACE_PER_SPOOL * (uint64_t)spool.st_size +
			     SMALLEST_LOCATION * trace->locations.count;
	return (uint64_t)spool.st_size + trace_size > job->max_size;
}

/** Comes after the events, as it states how many each location has. */
static void write_global_definitions(struct trace *trace, struct archive *archive)
{
	progress_phase(&trace->progress, "writing definitions", 0);
	struct definition_writer writer = { .trace = trace, .archive = archive };
	writer.otf2 = OTF2_Archive_GetGlobalDefWriter(archive->otf2);
	if (!writer.otf2)
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
	for (size_t i = 0; i < CONVERT_MODULE_COUNT && !archive_failed(archive); i++) {
		if (trace->module_table[i]->write_definitions)
			trace->module_table[i]->write_definitions(&writer);
	}
	hash_map_free(&writer.hardware_nodes);
}

/** @return NULL, or why it failed. */
static const char *write_archive(struct trace *trace, const struct convert_job *job)
{
	archive_files_remove(job->folder_fd, &trace->progress);
	if (job->spares_disk && would_fill_disk(trace, job))
		return "it would take over half of the free space";
	if (exceeds_max_size(trace, job, 0))
		return TOO_LARGE;
	if (mkdirat(job->folder_fd, STAGING_NAME, 0777) < 0)
		return strerror(errno);
	if (job->dwarf != DWARF_AS_RECORDED)
		trace->sampling.lines = lines_for(job->dwarf);
	trace_resolve_addresses(trace);
	trace_check_python(trace);
	trace_build_contexts(trace);

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/" STAGING_NAME, job->folder_fd);
	struct archive archive;
	if (archive_open(
		    &archive, path,
		    max_u64(trace->longest_string,
			    MEMBER_SIZE * max_u64(trace->locations.count, trace->largest_group))))
		write_locations(trace, &archive);
	if (!archive_failed(&archive)) {
		complete_time_span(trace);
		complete_losses(trace, job->unspooled_events);
		write_global_definitions(trace, &archive);
		write_properties(trace, archive.otf2);
	}
	if (!archive_close(&archive))
		return OTF2_Error_GetDescription(archive.error);
	if (!archive_files_publish(job->folder_fd))
		return strerror(errno);
	uint64_t size = job->max_size ? archive_files_size(job->folder_fd, &trace->progress) : 0;
	return exceeds_max_size(trace, job, size) ? TOO_LARGE : NULL;
}

static void report_failure(const struct convert_job *job, const char *failure)
{
	if (faccessat(job->folder_fd, SPOOL_FILE_NAME, F_OK, 0) == 0 || errno != ENOENT) {
		AUTO_FREE char *word = shell_word(job->folder_name);
		log_error("cannot write the trace in %s: %s; the spool is kept, so remedy that or "
			  "move the folder, and run: lo2s-run --recover %s",
			  job->folder_name, failure, word);
	} else if (!job->retried_if_removed) {
		log_error("cannot write the trace: %s was removed; record again", job->folder_name);
	}
}

static bool convert_trace(struct trace *trace, const struct convert_job *job)
{
	const char *failure = write_archive(trace, job);
	if (failure) {
		archive_files_remove(job->folder_fd, &trace->progress);
		progress_deinit(&trace->progress);
		report_failure(job, failure);
		return false;
	}
	unlinkat(job->folder_fd, SPOOL_FILE_NAME, 0);
	uint64_t size =
		log_enabled(LOG_NORMAL) ? archive_files_size(job->folder_fd, &trace->progress) : 0;
	progress_deinit(&trace->progress);
	print_summary(trace, job->folder_name, size);
	return true;
}

bool convert(const struct convert_job *job)
{
	struct trace trace;
	enum spool_status status = trace_init(&trace, job->spool_fd, job->heartbeat);
	bool converted = false;
	if (status == SPOOL_READABLE) {
		converted = convert_trace(&trace, job);
	} else {
		progress_deinit(&trace.progress);
		report_unusable_spool(&trace, status, job->folder_name);
	}
	trace_deinit(&trace);
	return converted;
}

static bool report_missing_spool(int folder_fd, const char *folder_name)
{
	if (!faccessat(folder_fd, ANCHOR_NAME, F_OK, 0)) {
		log_info("the trace in %s is already complete", folder_name);
		return true;
	}
	log_error("%s holds neither a spool nor a trace; name the output folder of a run",
		  folder_name);
	return false;
}

static void wait_for_lock(int spool_fd, const char *folder_name)
{
	if (!flock(spool_fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return;
	log_info("waiting for the run that is still writing to %s", folder_name);
	while (flock(spool_fd, LOCK_EX) < 0 && errno == EINTR)
		;
}

bool recover(const char *folder_name, enum dwarf_level dwarf)
{
	AUTO_CLOSE int folder_fd = open(folder_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd < 0) {
		log_error("cannot open %s: %m; name the output folder of a run", folder_name);
		return false;
	}
	/* NFS locks only what is open for writing. */
	AUTO_CLOSE int spool_fd = openat(folder_fd, SPOOL_FILE_NAME, O_RDWR | O_CLOEXEC);
	if (spool_fd < 0 && errno == ENOENT)
		return report_missing_spool(folder_fd, folder_name);
	if (spool_fd < 0) {
		log_error("cannot open the spool in %s: %m; recover it as its owner, or from a "
			  "writable copy",
			  folder_name);
		return false;
	}
	wait_for_lock(spool_fd, folder_name);
	/* Whoever held the lock may have converted it. */
	if (faccessat(folder_fd, SPOOL_FILE_NAME, F_OK, 0) < 0)
		return report_missing_spool(folder_fd, folder_name);
	return convert(&(struct convert_job){ .folder_fd = folder_fd,
					      .folder_name = folder_name,
					      .spool_fd = spool_fd,
					      .dwarf = dwarf });
}
