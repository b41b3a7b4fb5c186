/* The end of a job: from its ranks' spools and traces to one trace and one summary. */
#pragma once

#include "launcher/job/folder.h"

/** Both take a folder that is locked, and return false after printing why it is not finished. */
bool job_finish(struct job_folder *folder);
/** For --no-convert. */
bool job_leave_spooled(struct job_folder *folder);
