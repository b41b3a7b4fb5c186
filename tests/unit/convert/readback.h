/* Reads an archive with OTF2's reader, and fails the test if it breaks a rule of the format. */
#pragma once

#include "base/memory.h"

struct readback {
	/** A line for each event but those that bound a thread, location after location. */
	char *events;
	char *description;
	/** Lines of "NAME=value". */
	char *properties;
	/** A line for each node of the system tree, location, file and communicator's group. */
	char *definitions;
	size_t contexts, samples;
};

struct readback read_archive(const char *folder);
void readback_free(struct readback *readback);
