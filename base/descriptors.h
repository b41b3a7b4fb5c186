/* For a child between fork and exec, and for the library, so this allocates nothing. */
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include "base/decimal.h"
#include "base/syscall.h"

/** closefrom, which glibc has only from 2.34 on. */
static inline void close_descriptors_from(int first)
{
	if (sys(close_range, first, UINT_MAX) == 0)
		return;
	/* Linux before 5.9. The list needs a descriptor itself, and all may be in use. */
	sys(close, first);
	long folder = sys(openat, AT_FDCWD, "/proc/self/fd", O_RDONLY);
	_Alignas(struct dirent64) char entries[KIB] = "";
	for (long size; (size = sys(getdents64, folder, entries, sizeof(entries))) > 0;) {
		const struct dirent64 *entry;
		for (long at = 0; at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			long fd = (long)leading_number(entry->d_name);
			if (entry->d_name[0] != '.' && fd >= first && fd != folder)
				sys(close, fd);
		}
	}
	sys(close, folder);
}
