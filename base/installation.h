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
char *list_without(const char *list, const char *separators, const char *file_name);
