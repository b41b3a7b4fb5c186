/* Runs lo2s-writer and lo2s-merge on a job's ranks. */
#pragma once

#include "launcher/job/folder.h"
#include "launcher/job/ranks.h"

/** Converts the spools that are left, several at a time. What it says goes to their messages. */
void recover_ranks(const struct job_folder *folder, const rank_list *ranks);

/** Merges into the folder's `finishing`. @return false if that has failed. */
bool merge_ranks(const struct job_folder *folder, const string_list *traces);
