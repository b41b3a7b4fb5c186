/* Finding debug information in local files, and on a server where one is given. */
#pragma once

#include "writer/symbols/debug_server.h"
#include "writer/symbols/elf_file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/** Opens a file in the way that suits reading its DWARF. */
bool debug_file_open(struct elf_file *file, const char *path);
bool debug_file_has_dwarf(const struct elf_file *file);

/**
 * The separate debug file of @p binary, by build id or by .gnu_debuglink.
 *
 * @return Its allocated path, or NULL.
 */
char *debug_file_find(struct elf_file *file, const struct elf_file *binary, const char *path,
		      const char *debug_folder);
/** The same from @p server, which may be NULL. */
char *debug_file_fetch(struct elf_file *file, const char *build_id, struct debug_server *server);
/** The file into which dwz has moved what @p owner shares with others. */
bool debug_file_find_shared(struct elf_file *file, const struct elf_file *owner, const char *path,
			    const char *debug_folder, struct debug_server *server);
/** The compressed symbol table in .gnu_debugdata, which Fedora and RHEL leave in binaries. */
bool debug_file_unpack_symbols(struct elf_file *file, const struct elf_file *binary);
