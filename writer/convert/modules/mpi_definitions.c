#include "writer/convert/modules/mpi_definitions.h"

#include <inttypes.h>

/** Of all jobs together. One definition lists them, and has to fit into a chunk of 16 MiB. */
#define MAX_RANKS 1500000

typedef ARRAY(struct rank_run) rank_runs;

static const struct mpi_job *job_numbered(const struct mpi_trace *mpi, uint64_t number)
{
	uint64_t index = hash_map_get(&mpi->job_indices, number, 0);
	return index ? &mpi->jobs.items[index - 1] : NULL;
}

uint32_t mpi_index_of(const struct trace *trace, uint64_t job_number, uint64_t rank)
{
	const struct mpi_job *job = job_numbered(trace->mpi, job_number);
	return job && rank < job->size ? job->first + (uint32_t)rank : NONE;
}

static void add_job(struct trace *trace, uint64_t number, uint32_t size)
{
	struct mpi_trace *mpi = trace->mpi;
	array_append(&mpi->jobs, (struct mpi_job){ (uint32_t)mpi->locations.count, size });
	hash_map_put(&mpi->job_indices, number, 0, mpi->jobs.count);
	for (uint32_t rank = 0; rank < size; rank++)
		array_append(&mpi->locations, OTF2_UNDEFINED_LOCATION);
	trace->largest_group = mpi->locations.count;
	if (!trace->has_mpi)
		array_append(&mpi->communicators,
			     (struct mpi_communicator){ .name = trace_string(trace, SELF_NAME),
							.parent = NONE,
							.group = NONE,
							.window = NONE });
	trace->has_mpi = true;
}

void mpi_define_rank(struct trace *trace, const struct spool_record *record)
{
	struct mpi_trace *mpi = trace->mpi;
	uint64_t job = record->fields[1], size = record->fields[3];
	if (!hash_map_get(&mpi->job_indices, job, 0) && size &&
	    size <= MAX_RANKS - mpi->locations.count)
		add_job(trace, job, (uint32_t)size);
	uint32_t index = mpi_index_of(trace, job, record->fields[2]);
	uint32_t location = id_map_get(&trace->location_ids, record->fields[0]);
	if (index != NONE && location != NONE)
		mpi->locations.items[index] = location;
}

void mpi_define_members(struct trace *trace, const struct spool_record *record)
{
	struct hash_map *lists = &trace->mpi->open_lists;
	rank_runs *runs = hash_map_get_pointer(lists, record->fields[0], record->fields[1]);
	if (!runs) {
		runs = xcalloc(1, sizeof(*runs));
		hash_map_put(lists, record->fields[0], record->fields[1], (uintptr_t)runs);
	}
	struct rank_run run;
	for (size_t at = 0; at + sizeof(run) <= record->text_size; at += sizeof(run)) {
		memcpy(&run, record->text + at, sizeof(run));
		array_append(runs, run);
	}
}

static void free_runs(rank_runs *runs)
{
	if (runs)
		array_free(runs);
	free(runs);
}

static rank_runs *take_runs(struct mpi_trace *mpi, uint64_t id, bool is_remote)
{
	rank_runs *runs = hash_map_get_pointer(&mpi->open_lists, id, is_remote);
	hash_map_remove(&mpi->open_lists, id, is_remote);
	return runs;
}

typedef ARRAY(uint64_t) member_list;

/** @return false unless the runs are ranks of the job. */
static bool add_members(member_list *members, const struct mpi_job *job, const rank_runs *runs)
{
	for (size_t i = 0; runs && i < runs->count; i++) {
		const struct rank_run *run = &runs->items[i];
		for (int64_t step = 0; step < run->count; step++) {
			int64_t rank = run->first + step * run->stride;
			if (rank < 0 || rank >= job->size || members->count == job->size)
				return false;
			array_append(members, job->first + (uint64_t)rank);
		}
	}
	return true;
}

/**
 * Python's otf2 module cannot read OTF2's own intercommunicators. One is therefore defined with the
 * members of both groups, and the group with the lower first member comes first.
 */
static bool remote_comes_first(rank_runs *const runs[2])
{
	return runs[0] && runs[0]->count && runs[1] && runs[1]->count &&
	       runs[1]->items->first < runs[0]->items->first;
}

/** @return NONE if it makes no sense. */
static uint32_t group_of(struct mpi_trace *mpi, const struct mpi_job *job, rank_runs *const runs[2])
{
	AUTO_ARRAY member_list members = { 0 };
	bool swaps = remote_comes_first(runs);
	if (!add_members(&members, job, runs[swaps]) || !add_members(&members, job, runs[!swaps]) ||
	    !members.count)
		return NONE;
	return string_set_add(&mpi->groups, (const char *)members.items,
			      members.count * sizeof(*members.items));
}

static uint64_t peer_offset(rank_runs *const runs[2])
{
	uint64_t offset = 0;
	for (size_t i = 0; runs[0] && runs[1] && !remote_comes_first(runs) && i < runs[0]->count;
	     i++)
		offset += (uint32_t)runs[0]->items[i].count;
	return offset;
}

/** lo2s-merge knows a communicator in each rank's trace by this. */
static uint32_t name_communicator(struct trace *trace, const struct mpi_job *job,
				  enum communicator_kind kind, uint64_t identity)
{
	static const char *const words[COMMUNICATOR_KINDS] = { [COMMUNICATOR_INTRA] =
								       "Communicator",
							       [COMMUNICATOR_INTER] =
								       INTERCOMMUNICATOR_PREFIX,
							       [COMMUNICATOR_WINDOW] = "Window" };
	AUTO_FREE char *name = kind == COMMUNICATOR_WORLD
				       ? xstrdup(WORLD_NAME)
				       : xasprintf("%s %016" PRIx64, words[kind], identity);
	AUTO_FREE char *job_name = xasprintf("of job %td", job - trace->mpi->jobs.items + 1);
	if (job->first)
		append_text(&name, " ", job_name);
	return trace_string(trace, name);
}

/** @return Its index plus 1, or 0 if it makes no sense. */
static uint64_t add_communicator(struct trace *trace, const struct mpi_job *job,
				 const uint64_t *fields, rank_runs *const runs[2])
{
	struct mpi_trace *mpi = trace->mpi;
	enum communicator_kind kind = (enum communicator_kind)fields[3];
	struct mpi_communicator added = {
		.parent = (uint32_t)hash_map_get(&mpi->by_id, fields[1], 0) - 1,
		.group = group_of(mpi, job, runs),
		.window = NONE
	};
	if (kind == COMMUNICATOR_WINDOW ? added.parent == NONE : added.group == NONE)
		return 0;
	if (kind == COMMUNICATOR_WINDOW) {
		added.group = mpi->communicators.items[added.parent].group;
		added.window = mpi->window_count++;
	}
	added.name = name_communicator(trace, job, kind, fields[4]);
	array_append(&mpi->communicators, added);
	hash_map_put(&mpi->by_identity, fields[2], fields[4], mpi->communicators.count);
	return mpi->communicators.count;
}

void mpi_define_communicator(struct trace *trace, const struct spool_record *record)
{
	struct mpi_trace *mpi = trace->mpi;
	const uint64_t *fields = record->fields;
	rank_runs *const runs[] = { take_runs(mpi, fields[0], false),
				    take_runs(mpi, fields[0], true) };
	const struct mpi_job *job = job_numbered(mpi, fields[2]);
	if (job && fields[0] && fields[3] < COMMUNICATOR_KINDS) {
		uint64_t number = fields[3] == COMMUNICATOR_SELF
					  ? 1
					  : hash_map_get(&mpi->by_identity, fields[2], fields[4]);
		if (!number)
			number = add_communicator(trace, job, fields, runs);
		if (number)
			hash_map_put(&mpi->by_id, fields[0], 0, number);
		if (peer_offset(runs))
			hash_map_put(&mpi->peer_offsets, fields[0], 0, peer_offset(runs));
	}
	free_runs(runs[0]);
	free_runs(runs[1]);
}

static void write_attributes(struct definition_writer *writer)
{
	write_attribute(writer, ATTRIBUTE_RECEIVER, RECEIVER_ATTRIBUTE,
			"The rank that the folded messages went to", OTF2_TYPE_UINT32);
	write_attribute(writer, ATTRIBUTE_POLLED, POLLED_ATTRIBUTE,
			"Nanoseconds since the polling loop began that this call ends",
			OTF2_TYPE_UINT64);
	write_attribute(writer, ATTRIBUTE_SEQUENCE, SEQUENCE_ATTRIBUTE,
			"The same for the events of one message or collective operation",
			OTF2_TYPE_UINT32);
	write_attribute(writer, ATTRIBUTE_TAG, TAG_ATTRIBUTE, "The true tag of an unpaired message",
			OTF2_TYPE_UINT32);
	write_attribute(writer, ATTRIBUTE_COMMUNICATOR, COMMUNICATOR_ATTRIBUTE,
			"The true communicator of an unpaired collective operation",
			OTF2_TYPE_COMM);
	write_attribute(writer, ATTRIBUTE_ROOT, ROOT_ATTRIBUTE,
			"The true root of an unpaired collective operation", OTF2_TYPE_UINT32);
}

static void write_group(struct definition_writer *writer, OTF2_GroupType type, const void *members,
			size_t count)
{
	OTF2_GlobalDefWriter_WriteGroup(writer->otf2, writer->group_count++, EMPTY_STRING, type,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)count,
					members);
}

/** @param self The group of MPI_COMM_SELF, which the others follow. */
static void write_communicator_at(struct definition_writer *writer, size_t index, uint32_t self)
{
	const struct trace *trace = writer->trace;
	const struct mpi_communicator *communicator = &trace->mpi->communicators.items[index];
	uint32_t reference = mpi_communicator_reference(trace, index);
	uint32_t group = communicator->group == NONE ? self : self + 1 + communicator->group;
	uint32_t parent = communicator->parent == NONE
				  ? OTF2_UNDEFINED_COMM
				  : mpi_communicator_reference(trace, communicator->parent);
	OTF2_GlobalDefWriter_WriteComm(writer->otf2, reference, communicator->name, group, parent,
				       OTF2_COMM_FLAG_NONE);
	if (communicator->window != NONE)
		OTF2_GlobalDefWriter_WriteRmaWin(writer->otf2, communicator->window,
						 communicator->name, reference,
						 OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
}

void mpi_write_definitions(struct definition_writer *writer)
{
	const struct mpi_trace *mpi = writer->trace->mpi;
	if (!writer->trace->has_mpi)
		return;
	write_attributes(writer);
	OTF2_GlobalDefWriter_WriteParadigm(writer->otf2, OTF2_PARADIGM_MPI,
					   define_string(writer, "MPI"),
					   OTF2_PARADIGM_CLASS_PROCESS);
	write_group(writer, OTF2_GROUP_TYPE_COMM_LOCATIONS, mpi->locations.items,
		    mpi->locations.count);
	uint32_t self = writer->group_count;
	write_group(writer, OTF2_GROUP_TYPE_COMM_SELF, NULL, 0);
	array_for_each (group, &mpi->groups.strings)
		write_group(writer, OTF2_GROUP_TYPE_COMM_GROUP, group->text,
			    group->size / sizeof(uint64_t));
	for (size_t i = 0; i < mpi->communicators.count && keep_defining(writer, i); i++)
		write_communicator_at(writer, i, self);
}

void mpi_deinit(struct trace *trace)
{
	struct mpi_trace *mpi = trace->mpi;
	hash_map_for_each_pointer (rank_runs, runs, &mpi->open_lists)
		free_runs(runs);
	hash_map_free(&mpi->open_lists);
	hash_map_free(&mpi->by_id);
	hash_map_free(&mpi->peer_offsets);
	hash_map_free(&mpi->by_identity);
	hash_map_free(&mpi->job_indices);
	string_set_free(&mpi->groups);
	array_free(&mpi->communicators);
	array_free(&mpi->locations);
	array_free(&mpi->jobs);
}
