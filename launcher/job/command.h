/* Makes a launcher start every rank through lo2s-run. */
#pragma once

#include "base/memory.h"
#include "launcher/job/launchers.h"

struct job_command {
	enum launcher launcher;
	const char *own_path; /**< That of lo2s-run, without spaces. */
	const char *settings; /**< See options/rank_settings.h. */
	const char *folder;   /**< For files that the launcher is to read. */
};

/**
 * Sets variables for the launcher, or changes its words.
 *
 * @param ret Gets the command, with a NULL at its end.
 * @return false after printing an error.
 */
bool job_command_build(const struct job_command *command, char *const *words, string_list *ret);
