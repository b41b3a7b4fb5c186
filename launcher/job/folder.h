/*
 * A job's folder. Until its ranks are merged, it holds
 *
 *     unmerged/job       the value of --ranks; locked by whoever runs or finishes the job
 *     unmerged/3-of-8/   a rank's spool or trace, and its messages
 *     finishing/         the output of lo2s-merge, and at last the ranks while they are removed
 *
 * Each step leaves a state from which --recover can go on.
 */
#pragma once

#include "base/memory.h"

struct job_folder {
	char *name;
	char *unmerged, *finishing; /**< Paths. */
	int lock;		    /**< -1 until job_folder_lock(). */
};

/** Never takes one that exists. @param ranks May be NULL. @return false after printing an error. */
bool job_folder_create(struct job_folder *ret, const char *wanted_name, const char *ranks);
/** @return false if it is not the folder of a job that remains to be finished. */
bool job_folder_open(struct job_folder *ret, const char *name);
void job_folder_close(struct job_folder *folder);

/** Waits for a job that still runs. @return false after printing an error. */
bool job_folder_lock(struct job_folder *folder);
/** The job's --ranks, which the caller frees, or NULL. */
char *job_folder_ranks(const struct job_folder *folder);

/** Moves the merged trace into place, over an earlier one. @return false after an error. */
bool job_folder_publish(const struct job_folder *folder);
void job_folder_remove_ranks(struct job_folder *folder);
/** For a job that has left no rank. */
void job_folder_discard(struct job_folder *folder);
