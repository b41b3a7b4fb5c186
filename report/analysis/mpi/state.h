/* What the parts of the MPI analysis share. Its times are run->now, which all ranks have in common.
 */
#pragma once

#include "report/analysis/mpi/history.h"
#include "report/analysis/mpi/mpi.h"

/** The moment at which a rank has done what another may be waiting for. */
struct arrival {
	uint32_t location, context; /**< Of the call. */
	uint64_t time;
};

struct finished_call {
	uint32_t location, context;
	uint64_t enter, leave;
	bool holds_rank_up; /**< Its thread is no helper that waits while the rank works. */
};

enum wait_kind {
	WAIT_FOR_SENDER,
	WAIT_FOR_RECEIVER,
	WAIT_IN_COLLECTIVE,
	WAIT_KINDS,
};

enum call_class {
	CALL_UNCLASSIFIED,
	CALL_STARTS_MPI,
	CALL_ENDS_MPI,
	CALL_POLLS,
	CALL_POLLS_FOR_MESSAGE,
	CALL_PROBES,
	CALL_ON_FILE,
	CALL_OTHER,
};

/** The calls of one process at one context. */
struct call_site {
	uint32_t process, context;
	uint64_t count, bytes, time, wait_time;
	uint64_t messages, tiny_messages, tiny_bytes; /**< That they have sent. */
	bool is_point_to_point;
};

struct mpi_thread {
	struct history history;
	ARRAY(uint32_t) regions;       /**< That it has entered outside MPI. */
	uint64_t since, hindered_then; /**< Up to when its history goes. */
	uint64_t blocked;	       /**< Since its last call, outside any region. */
	uint64_t off_since;
	bool has_thread_in_mpi;	   /**< Its process had, when it left the CPU. It may be waiting for
				      that. */
	uint64_t last_folded_call; /**< When a sample last showed it in one. */
	bool has_called;

	/* Of the call that it is in. */
	uint32_t depth, context;
	size_t site;
	uint64_t enter, main_blocked_then;
	ARRAY(struct event) completions; /**< To be looked at when it ends. */

	struct finished_call last_call;
};

struct mpi_process {
	uint64_t call_time, wait_time; /**< Summed over its threads. */
	uint64_t busy_since;
	uint32_t threads_in_mpi;
	bool is_starting;
	uint64_t first, last; /**< Between these, it has used MPI. */
	uint64_t folded_preempted, tracer_time_in_calls;
	uint64_t caused; /**< The others' waiting. */
};

/** A call of one process that has come late because of what that process did before it. */
struct cause {
	enum wait_kind kind;
	uint32_t process, context;
	uint64_t wait_time; /**< With that further down the chain, and the estimate for folded
			       calls. */
	uint64_t seen;	    /**< The waiting right at this call, which the evidence is about. */
	uint32_t waiting_context; /**< Of the longest wait. */
	uint64_t longest;
};

/** With a cause's index, these make the first word of a key in the evidence. */
enum evidence_flags {
	OF_LATE_RANK = 1 << 0,
	IS_BLOCKED = 1 << 1,
	EVIDENCE_FLAG_BITS = 2,
};

struct communicator_state {
	uint32_t members;   /**< That are read; 0 until they are counted. */
	uint64_t synced_at; /**< When they were last all inside one operation. */
};

struct state {
	struct run *run;
	struct mpi_results results;
	struct mpi_thread *threads;    /**< By location. */
	struct mpi_process *processes; /**< By process. */
	uint8_t *classes;	       /**< By region: enum call_class. */
	uint32_t rank_count;	       /**< Of those that are read. */
	ARRAY(struct call_site) sites;
	struct hash_map site_indices, pair_indices;

	/* messages.c and collectives.c */
	struct hash_map in_flight, open_sends, open_requests, open_collectives;
	struct communicator_state *communicators;
	uint64_t all_synced_at;

	/* waits.c */
	struct hash_map pairs_synced_at; /**< By two locations. */
	ARRAY(struct cause) causes;
	struct hash_map cause_indices;
	/** By cause and context: what the late rank, and the waiting ones, did since they last met.
	 */
	struct hash_map evidence;

	/* estimates.c */
	struct hash_map recent_calls;
};

extern const struct analysis mpi_analysis;

static inline uint32_t process_index(const struct state *mpi, uint32_t location)
{
	return mpi->run->trace->locations.items[location].process;
}

static inline size_t site_index(struct state *mpi, uint32_t location, uint32_t context)
{
	uint32_t process = process_index(mpi, location);
	size_t index = index_in_map(&mpi->site_indices, process, context);
	if (index == mpi->sites.count)
		array_append(&mpi->sites,
			     (struct call_site){ .process = process, .context = context });
	return index;
}

static inline void count_wait(struct state *mpi, uint32_t location, uint32_t context, uint64_t time)
{
	size_t site = site_index(mpi, location, context);
	mpi->sites.items[site].wait_time += time;
	mpi->processes[process_index(mpi, location)].wait_time += time;
}

/** That of the call that an event lies in. */
static inline struct arrival arrival_of(const struct state *mpi, uint32_t location)
{
	const struct mpi_thread *thread = &mpi->threads[location];
	return (struct arrival){ location, thread->context, thread->enter };
}

/* requests.c */

/** Where a receive or a collective operation was started. */
struct request_start {
	struct arrival arrival;
	size_t site;
};

void request_begin(struct state *mpi, const struct event *event);
/** Forgets it. Without a request, it is the call at hand. */
struct request_start request_end(struct state *mpi, const struct event *event);

/* messages.c */

void message_send(struct state *mpi, const struct event *event);
void messages_add_to_pair(struct state *mpi, const struct event *event, uint64_t count,
			  uint64_t bytes);
/**
 * Takes the call's completed sends and receives.
 *
 * @param probe The call before it if that was a probe, which then has done the waiting; or NULL.
 * @return false if a receive has no send.
 */
bool messages_complete(struct state *mpi, const struct finished_call *call,
		       const struct finished_call *probe);

/* collectives.c */

void collective_complete(struct state *mpi, const struct finished_call *call,
			 const struct event *event);
/** For the operations that some members have no event of. */
void collectives_finish(struct state *mpi);

/* waits.c */

/** Makes a call wait until an arrival, unless it ended earlier or has waited that long already. */
void add_wait(struct state *mpi, const struct finished_call *call, struct arrival late,
	      enum wait_kind kind, uint32_t communicator);

/* estimates.c */

/** For a call whose partners are known. */
void estimates_learn_call(struct state *mpi, const struct finished_call *call);
/** @param cause NONE if it is not the program's fault. */
void estimates_learn_wait(struct state *mpi, const struct finished_call *call, uint32_t cause,
			  uint64_t time);
/** Charges calls whose partners are unknown as the latest known ones of that length were. */
void estimate_call(struct state *mpi, const struct finished_call *call);
void estimate_totals(struct state *mpi, const struct event *event);

/* late_ranks.c and tiny_messages.c */

void find_late_ranks(struct state *mpi);
void find_tiny_messages(struct state *mpi);
