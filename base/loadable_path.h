#pragma once

/**
 * A name of the library at the absolute @p path that has no space and no colon, which lists like
 * LD_PRELOAD cannot carry. Where needed, it leads through a symbolic link in a temporary folder.
 *
 * @return NULL after printing an error. The caller frees it.
 */
char *loadable_path(const char *path);
