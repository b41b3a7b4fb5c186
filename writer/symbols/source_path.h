/* One spelling for the path of each source file. */
#pragma once

/** Completes @p name with the folder in which it was built, which may be NULL. Allocates. */
char *source_path(const char *folder, const char *name);
