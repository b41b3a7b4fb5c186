/* Wrappers of the calls on names, attributes and folders. */
#include <dirent.h>

#include "preload/interpose/versions.h"
#include "preload/io/call.h"

#define BY_PATH(type, symbol, arity, name) WRAP_ON_PATH(type, symbol, arity, name, AT_FDCWD, a)
#define BY_FOLDER(type, symbol, arity, name) WRAP_ON_PATH(type, symbol, arity, name, a, b)
#define BY_FD(type, symbol, arity, name) WRAP_ON_FD(type, symbol, arity, name, .fd = (int)a)

WITH_64(BY_PATH, int, stat, 2, stat)
WITH_64(BY_PATH, int, lstat, 2, lstat)
WITH_64(BY_FD, int, fstat, 2, fstat)
WITH_64(BY_FOLDER, int, fstatat, 4, fstatat)
BY_FOLDER(int, statx, 5, statx)
/* What programs call that were built against glibc before 2.33. */
WITH_64(WRAP_ON_PATH, int, __xstat, 3, stat, AT_FDCWD, b)
WITH_64(WRAP_ON_PATH, int, __lxstat, 3, lstat, AT_FDCWD, b)
WITH_64(WRAP_ON_FD, int, __fxstat, 3, fstat, .fd = (int)b)
WITH_64(WRAP_ON_PATH, int, __fxstatat, 5, fstatat, b, c)

WITH_64(BY_PATH, int, statfs, 2, statfs)
BY_PATH(int, __statfs, 2, statfs)
WITH_64(BY_FD, int, fstatfs, 2, fstatfs)
WITH_64(BY_PATH, int, statvfs, 2, statvfs)
WITH_64(BY_FD, int, fstatvfs, 2, fstatvfs)
BY_PATH(int, access, 2, access)
BY_PATH(int, eaccess, 2, access)
BY_PATH(int, euidaccess, 2, access)
BY_FOLDER(int, faccessat, 4, faccessat)
BY_PATH(ssize_t, readlink, 3, readlink)
BY_PATH(ssize_t, __readlink_chk, 4, readlink)
BY_FOLDER(ssize_t, readlinkat, 4, readlinkat)
BY_FOLDER(ssize_t, __readlinkat_chk, 5, readlinkat)

WITH_64(BY_PATH, int, truncate, 2, truncate)
BY_PATH(int, unlink, 1, unlink)
BY_FOLDER(int, unlinkat, 3, unlinkat)
BY_PATH(int, remove, 1, remove)
BY_PATH(int, rmdir, 1, rmdir)
BY_PATH(int, mkdir, 2, mkdir)
BY_FOLDER(int, mkdirat, 3, mkdirat)
BY_PATH(int, mkfifo, 2, mkfifo)
BY_FOLDER(int, mkfifoat, 3, mkfifo)
BY_PATH(int, mknod, 3, mknod)
BY_FOLDER(int, mknodat, 4, mknod)
WRAP_ON_PATH(int, __xmknod, 4, mknod, AT_FDCWD, b)
WRAP_ON_PATH(int, __xmknodat, 5, mknod, b, c)
WRAP_ON_PATH(int, link, 2, link, AT_FDCWD, b)
WRAP_ON_PATH(int, linkat, 5, link, c, d)
WRAP_ON_PATH(int, symlink, 2, symlink, AT_FDCWD, b)
WRAP_ON_PATH(int, symlinkat, 3, symlink, b, c)
BY_PATH(int, chdir, 1, chdir)
BY_FD(int, fchdir, 1, fchdir)

BY_PATH(int, chmod, 2, chmod)
BY_PATH(int, lchmod, 2, chmod)
BY_FD(int, fchmod, 2, chmod)
BY_FOLDER(int, fchmodat, 4, chmod)
BY_PATH(int, chown, 3, chown)
BY_PATH(int, lchown, 3, chown)
BY_FD(int, fchown, 3, chown)
BY_FOLDER(int, fchownat, 5, chown)
BY_PATH(int, utime, 2, utimensat)
BY_PATH(int, utimes, 2, utimensat)
BY_PATH(int, lutimes, 2, utimensat)
BY_FD(int, futimes, 2, utimensat)
BY_FOLDER(int, futimesat, 3, utimensat)
BY_FD(int, futimens, 2, utimensat)
BY_FOLDER(int, utimensat, 4, utimensat)

#define WRAP_ATTRIBUTES(type, name, arity)                                                         \
	BY_PATH(type, name, arity, name)                                                           \
	BY_PATH(type, l##name, arity, name)                                                        \
	BY_FD(type, f##name, arity, name)

WRAP_ATTRIBUTES(ssize_t, getxattr, 4)
WRAP_ATTRIBUTES(ssize_t, listxattr, 3)
WRAP_ATTRIBUTES(int, setxattr, 5)
WRAP_ATTRIBUTES(int, removexattr, 2)

#define WRAP_RENAME(symbol, arity, name, old_folder, old_path, new_folder, new_path)               \
	WRAP_IO(int, symbol, arity, call_begin_on_path(&call, (const char *)(old_path)),           \
		call_end_with_path(&call, result, (int)(new_folder), (const char *)(new_path)),    \
		name, .fd = (int)(old_folder))

WRAP_RENAME(rename, 2, rename, AT_FDCWD, a, AT_FDCWD, b)
WRAP_RENAME(renameat, 4, renameat, a, b, c, d)
WRAP_RENAME(renameat2, 5, renameat, a, b, c, d)

#define WRAP_RETURNING_PATH(symbol, arity, name)                                                   \
	WRAP_IO(char *, symbol, arity, call_begin_on_path(&call, (const char *)a),                 \
		call_end(&call, result ? 0 : -1), name, .fd = AT_FDCWD)

WRAP_RETURNING_PATH(mkdtemp, 1, mkdtemp)
WRAP_RETURNING_PATH(realpath, 2, realpath)
WRAP_RETURNING_PATH(__realpath_chk, 3, realpath)
WRAP_RETURNING_PATH(canonicalize_file_name, 1, realpath)

/* The end of a folder looks like a failure, so neither is recorded as one. */
#define WRAP_FOLDER_STEP(type, symbol, arity, name, descriptor)                                    \
	WRAP_IO(type, symbol, arity, call_begin(&call), call_end(&call, 0), name,                  \
		.fd = (descriptor))

WITH_64(WRAP_FOLDER_STEP, void *, readdir, 1, readdir, dirfd((DIR *)a))
WRAP_FOLDER_STEP(int, readdir_r, 3, readdir, dirfd((DIR *)a))
WRAP_FOLDER_STEP(int, readdir64_r, 3, readdir, dirfd((DIR *)a))
WITH_64(BY_PATH, int, scandir, 4, scandir)
WITH_64(BY_FOLDER, int, scandirat, 5, scandir)
BY_FD(ssize_t, getdents64, 3, getdents)
WITH_64(BY_FD, ssize_t, getdirentries, 4, getdents)

/* These scan folders through libc's inner calls, so a whole step is one region. */
WITH_64(BY_PATH, int, glob, 4, glob)

/* Any other result is the callback's. */
#define WRAP_WALK(type, symbol, arity)                                                             \
	WRAP_IO(type, symbol, arity, call_begin_on_path(&call, (const char *)a),                   \
		call_end(&call, result == -1 ? -1 : 0), nftw, .fd = AT_FDCWD)

WITH_64(WRAP_WALK, int, ftw, 3)
WITH_64(WRAP_WALK, int, nftw, 4)

WRAP_FOLDER_STEP(void *, fts_read, 1, fts_read, NO_FD)
WRAP_FOLDER_STEP(void *, fts64_read, 1, fts_read, NO_FD)
WRAP_FOLDER_STEP(void *, fts_children, 2, fts_read, NO_FD)
WRAP_FOLDER_STEP(void *, fts64_children, 2, fts_read, NO_FD)

ONLY_IN_VERSION(stat, "GLIBC_2.33");
ONLY_IN_VERSION(stat64, "GLIBC_2.33");
ONLY_IN_VERSION(lstat, "GLIBC_2.33");
ONLY_IN_VERSION(lstat64, "GLIBC_2.33");
ONLY_IN_VERSION(fstat, "GLIBC_2.33");
ONLY_IN_VERSION(fstat64, "GLIBC_2.33");
ONLY_IN_VERSION(fstatat, "GLIBC_2.33");
ONLY_IN_VERSION(fstatat64, "GLIBC_2.33");
ONLY_IN_VERSION(mknod, "GLIBC_2.33");
ONLY_IN_VERSION(mknodat, "GLIBC_2.33");
ONLY_IN_VERSION(getdents64, "GLIBC_2.30");
