/* A process's mappings. */
#pragma once

#include "base/util.h"

/** As perf's MMAP2 record and /proc/PID/maps give it. */
struct mapping {
	uint64_t start, size, file_offset;
	uint64_t device, inode;
	const char *path;
};

/** From a line of /proc/PID/maps, into which the path then points. */
bool parse_mapping(char *line, struct mapping *mapping);
/** The same, but false for one that holds no code. */
bool parse_executable_mapping(char *line, struct mapping *mapping);
/** The system's binaries and our own do not change during a run. Needs no system call. */
bool is_system_binary(const char *path);
