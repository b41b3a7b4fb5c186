/*
 * Finding debug information in local files, and on a server where one is given. libdwfl's search
 * will not do: it asks DEBUGINFOD_URLS whatever the user has chosen, and hangs on a FIFO.
 */
#pragma once

#include "writer/symbols/elf_file.h"
#include "writer/symbols/symbols.h"

/** Opens a file in the way that suits reading its DWARF. */
bool debug_file_open(struct elf_file *file, const char *path);
bool debug_file_has_dwarf(const struct elf_file *file);

/** The separate debug file, by build id or .gnu_debuglink. @return Its allocated path, or NULL. */
char *debug_file_find(struct elf_file *file, const struct elf_file *stripped,
		      const struct binary_description *binary);
/** The file into which dwz has moved what @p owner, at @p path, shares with others. */
bool debug_file_find_shared(struct elf_file *file, const struct elf_file *owner, const char *path,
			    const struct binary_description *binary);
/** The compressed symbol table in .gnu_debugdata, which Fedora and RHEL leave in binaries. */
bool debug_file_open_mini(struct elf_file *file, const struct elf_file *binary);
