/* A process's MPI rank, and lists of ranks. Needs no libc, so the preloaded library may use it. */
#pragma once

#include "base/util.h"

#define NO_RANK (-1)
#define MAX_RANK 999999999

/** Like getenv. */
typedef const char *variable_reader(const char *name);

/** Moves @p text past the digits. @return Their value, or NO_RANK. */
static inline int rank_read_number(const char **text)
{
	const char *start = *text;
	int64_t number = 0;
	for (; **text >= '0' && **text <= '9' && number <= MAX_RANK; ++*text)
		number = number * 10 + (**text - '0');
	return *text > start && number <= MAX_RANK ? (int)number : NO_RANK;
}

static inline int rank_in_variable(variable_reader *read, const char *name)
{
	const char *text = read(name);
	if (!text)
		return NO_RANK;
	int rank = rank_read_number(&text);
	return *text ? NO_RANK : rank;
}

static inline int rank_from(variable_reader *read)
{
	/* Under -pmi-port, Hydra sets PMI_ID instead of PMI_RANK. */
	static const char names[][24] = { "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
					  "PMI_ID" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		int rank = rank_in_variable(read, names[i]);
		if (rank != NO_RANK)
			return rank;
	}
	/*
	 * Slurm comes last: under mpirun, its number is that of the node's daemon. A batch script
	 * has the number 0 too, but is no step that srun has started. Such special steps have no
	 * id, or one just below 2^32, which may be printed as a negative number.
	 */
	if (read("SLURM_JOB_ID") && rank_in_variable(read, "SLURM_STEP_ID") == NO_RANK)
		return NO_RANK;
	return rank_in_variable(read, "SLURM_PROCID");
}

static inline const char *rank_skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n')
		text++;
	return text;
}

/** @return The least rank from @p from on in a list like "0,4-7"; NO_RANK for a bad list too. */
static inline int rank_list_next(const char *list, int from)
{
	int least = NO_RANK;
	do {
		list = rank_skip_blanks(list);
		int first = rank_read_number(&list), last = first;
		list = rank_skip_blanks(list);
		if (*list == '-') {
			list = rank_skip_blanks(list + 1);
			last = rank_read_number(&list);
			list = rank_skip_blanks(list);
		}
		if (first == NO_RANK || last < first || (*list && *list != ','))
			return NO_RANK;
		int next = first > from ? first : from;
		if (next <= last && (least == NO_RANK || next < least))
			least = next;
	} while (*list++);
	return least;
}

/** A process without a rank is never left out. @param list May be NULL. */
static inline bool rank_is_left_out(const char *list, int rank)
{
	return list && rank != NO_RANK && rank_list_next(list, 0) != NO_RANK &&
	       rank_list_next(list, rank) != rank;
}
