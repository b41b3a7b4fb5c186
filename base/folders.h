/* Making, linking to and removing the folders that hold results. Not for the preloaded library. */
#pragma once

#include "base/util.h"

/** The caller frees the result. */
char *without_final_slashes(const char *path);
/** Whether the folder has an entry of that name, or may have one but cannot be searched. */
bool folder_has(const char *folder, const char *name);

/**
 * Makes a folder and its parents. If the name is taken, it gets a numeric suffix.
 *
 * @return The name, which the caller frees, or NULL with errno set.
 */
char *make_new_folder(const char *wanted_name, int first_suffix);
/** Creates or repoints the symbolic link of --output-link. Only warns if it cannot. */
void link_to_folder(const char *absolute_name, const char *link_name);
/** Removes a file, or a folder with all that it holds. Follows no link. */
void remove_tree(const char *path);
