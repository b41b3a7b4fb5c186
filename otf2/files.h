/* Finds and checks the files of an archive. Unless it says otherwise, what fails prints an error.
 */
#pragma once

#include "otf2/trace.h"

#define ANCHOR_SUFFIX ".otf2"

/** @param path A trace's folder or its anchor file. The caller frees the result. */
char *find_anchor(const char *path);
/**
 * @param ret Gets the traces in the subfolders of @p path. It stays empty if there are none, or if
 * @p path is a trace itself.
 */
bool find_rank_traces(const char *path, string_list *ret);
bool is_anchor(const char *path);
/**
 * OTF2 itself would read on past the end of a file that is cut.
 *
 * @return NULL if it is whole, or else an error for the caller to print and free.
 */
char *check_file(const char *path);
bool file_is_whole(const char *path);
/** A limit for reading, as OTF2 takes zeros for the end of a chunk and then repeats that chunk. */
uint64_t file_most_records(const char *path);
/** @param suffix "evt" or "def". The caller frees the result. */
char *location_file(const struct trace *trace, const struct location *location, const char *suffix);
