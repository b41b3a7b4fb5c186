/* The OpenMP records. Every runtime's hooks write the same ones. */
#pragma once

#include "protocol/records.h"

enum omp_construct {
	OMP_PARALLEL,
	OMP_LOOP,
	OMP_DYNAMIC_LOOP, /**< Its schedule is dynamic or guided. It is left as OMP_LOOP. */
	OMP_SECTIONS,
	OMP_SINGLE,
	OMP_WORKSHARE,
	OMP_MASTER,
	OMP_BARRIER,
	OMP_IMPLICIT_BARRIER,
	OMP_REDUCTION,
	OMP_CANCEL,
	OMP_TASK,
	OMP_TASKLOOP,
	OMP_TASKGROUP,
	OMP_TASKGROUP_WAIT,
	OMP_TASKWAIT,
	/* These are entered when the thread starts to wait for a lock. */
	OMP_CRITICAL,
	OMP_ATOMIC,
	OMP_ORDERED,
	OMP_SET_LOCK,
	OMP_SET_NEST_LOCK,
	/* The writer enters these when it has got the lock. */
	OMP_CRITICAL_BLOCK,
	OMP_ORDERED_BLOCK,
	OMP_CONSTRUCT_COUNT,
};

static inline bool omp_shares_work(uint64_t construct)
{
	return construct == OMP_LOOP || construct == OMP_DYNAMIC_LOOP ||
	       construct == OMP_SECTIONS || construct == OMP_SINGLE || construct == OMP_WORKSHARE;
}

/** Whether the begin of one construct shows that the innermost one is over. */
static inline bool omp_ends_worksharing(uint64_t innermost, uint64_t next)
{
	return omp_shares_work(innermost) &&
	       (omp_shares_work(next) || next == OMP_BARRIER || next == OMP_IMPLICIT_BARRIER);
}

enum omp_dependence {
	DEPEND_IN,
	DEPEND_OUT, /**< Also inout, which means the same. */
	DEPEND_MUTEXINOUTSET,
	DEPEND_INOUTSET,
	DEPENDENCE_COUNT,
};

/**
 * In the spool, a task's creator is a rank, or this plus a thread's id. That is for a team that is
 * not complete yet: if a member never arrives, the ranks after it move up.
 */
#define CREATOR_BY_THREAD 65536

/** In the id of a team whose fork is tentative, and may never reach the writer. */
#define TEAM_IS_TENTATIVE (UINT64_C(1) << 63)

/** In a code field: it is the outlined function of the construct, not a return address. */
#define CODE_IS_FUNCTION (UINT64_C(1) << 63)

/**
 * Ids need only differ among the things of one process that exist at the same time.
 *
 * Kind         header.detail        id                code
 * FORK         threads requested    the team          where
 * TEAM_BEGIN   rank                 the team          its size
 * JOIN
 * UNSEEN_FORK
 * ENTER        enum omp_construct   its call path     where, or 0
 * LEAVE        enum omp_construct
 * TASK_CREATE  its call path        the task          where
 * TASK_DEPEND  enum omp_dependence  the variable
 * TASK_SWITCH                       the next task     the task that has finished, or 0
 * ACQUIRED     enum omp_construct   the lock
 * RELEASED     enum omp_construct   the lock
 *
 * JOIN ends the region for all members, as workers hear of its end only when they are next needed.
 * UNSEEN_FORK stands for a region of a runtime that has dismissed the OMPT tool.
 * A task that was never created is the implicit one.
 */
struct omp_record {
	struct record header;
	uint64_t id;
	uint64_t code;
};

struct fork_record {
	struct omp_record omp;
	uint64_t call_path; /**< See call_path_cache.h. */
	/** The region is one loop with a dynamic schedule, which its members will not say. */
	uint64_t is_dynamic_loop;
};
