/* A temporary folder that goes away however this process ends, even by SIGKILL. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct scratch_folder {
	char *path;
	/** The folder lasts while any process has this open. Programs that we start inherit it. */
	int keeper;
	pid_t remover;
};

/** @return false after printing an error. */
bool scratch_folder_create(struct scratch_folder *ret);
void scratch_folder_remove(struct scratch_folder *folder);
