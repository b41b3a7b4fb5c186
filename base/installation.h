/* The files of this installation, which may have been moved. */
#pragma once

/**
 * @param relative_path From the folder that holds bin/ and lib/.
 * @return NULL, with errno set, if /proc does not tell. The caller frees it.
 */
char *installed_path(const char *relative_path);

/**
 * For a variable that lists libraries. The caller frees the result.
 *
 * @return The entries whose file is not called @p file_name, divided by colons.
 */
char *list_without(const char *variable, const char *separators, const char *file_name);

/**
 * A name of the library at the absolute @p path that has no space and no colon, which lists like
 * LD_PRELOAD cannot carry. Where needed, it leads through a symbolic link in a temporary folder.
 *
 * @return NULL after printing an error. The caller frees it.
 */
char *loadable_path(const char *path);
