#include "preload/io/call.h"

#include "preload/identity.h"
#include "preload/pages.h"

static bool known_fds_are_ours(void)
{
	return identity_current() == &self.own;
}

void descriptor_set_known(int fd, bool known)
{
	if ((unsigned)fd >= KNOWN_FD_LIMIT || !known_fds_are_ours())
		return;
	struct process_state *process = library.process;
	uint32_t word = (uint32_t)fd / 64;
	uint64_t bit = UINT64_C(1) << fd % 64;
	if (known) {
		atomic_raise(&process->known_words, word + 1);
		process->known_fds[word] |= bit;
	} else {
		process->known_fds[word] &= ~bit;
	}
}

static void forget_doubtful_descriptors(void)
{
	struct process_state *process = library.process;
	if (!process->fds_doubtful || !atomic_exchange(&process->fds_doubtful, false))
		return;
	for (size_t i = 0; i < process->known_words; i++)
		process->known_fds[i] = 0;
}

/** @return The size with the zero. The name is empty where /proc cannot tell it. */
static size_t read_descriptor_name(int fd, char name[static PATH_MAX])
{
	char link[48] = "/proc/thread-self/fd/";
	append_number(link + sizeof("/proc/thread-self/fd/") - 1, (uint64_t)fd);
	long length = sys(readlinkat, AT_FDCWD, link, name, PATH_MAX - 1);
	length = length < 0 ? 0 : length;
	name[length] = '\0';
	return (size_t)length + 1;
}

/** Copies what is readable of a path. @return Its size with the zero. */
static size_t copy_path(char *to, const char *path)
{
	size_t length = 0;
	for (; length < PATH_MAX - 1; length++) {
		bool new_page = !length || (uintptr_t)(path + length) % SMALLEST_PAGE == 0;
		if ((new_page && !page_is_readable((uintptr_t)path + length)) || !path[length])
			break;
		to[length] = path[length];
	}
	to[length] = '\0';
	return length + 1;
}

/** Asking each time is cheap, and right even after a chdir inside libc. */
static size_t put_working_folder_before(char *path, size_t size)
{
	char *spare = path + PATH_MAX;
	memcpy(spare, path, size);
	long folder_size = sys(getcwd, path, PATH_MAX);
	if (folder_size <= 0 || path[0] != '/')
		folder_size = 0;
	else if (!path[1])
		folder_size = 1;
	else
		path[folder_size - 1] = '/';
	memmove(path + folder_size, spare, size);
	return (size_t)folder_size + size;
}

/** @param to Has room for two paths. @return The size with the zero. */
static size_t name_from_path(char *to, const struct call *call, const char *path)
{
	size_t size = copy_path(to, path);
	bool relative = call->fd == AT_FDCWD && size > 1 && to[0] != '/';
	return relative ? put_working_folder_before(to, size) : size;
}

/** @param path What was opened, for where there is no /proc; or NULL. */
static void record_with_name(const struct call *call, enum record_kind kind, int fd,
			     const char *path)
{
	struct pen pen = record_begin(RECORD_MAX_SIZE);
	struct io_record *record = pen.record;
	if (!record)
		return;
	call_fill(record, call, fd);
	size_t size = read_descriptor_name(fd, record->path);
	if (size == 1 && path)
		size = name_from_path(record->path, call, path);
	record_commit(pen, kind, call->name, sizeof(*record) + size);
	descriptor_set_known(fd, true);
}

void descriptor_describe(int fd)
{
	if (library.passive)
		return;
	forget_doubtful_descriptors();
	long flags = fd < 0 ? -EBADF : sys(fcntl, fd, F_GETFL);
	if (flags < 0)
		return;
	long offset = sys(lseek, fd, 0, SEEK_CUR);
	struct call call = { .fd = fd,
			     .flags = (int)flags,
			     .offset = offset < 0 ? NO_OFFSET : offset };
	record_with_name(&call, RECORD_IO_DESCRIPTOR, fd, NULL);
}

void call_begin_on_path(const struct call *call, const char *path)
{
	if (call->fd != AT_FDCWD)
		descriptor_introduce(call->fd);
	struct pen pen = record_begin(RECORD_MAX_SIZE);
	struct io_record *record = pen.record;
	if (!record)
		return;
	call_fill(record, call, call->size);
	size_t size = name_from_path(record->path, call, path);
	record_commit(pen, RECORD_IO_BEGIN, call->name, sizeof(*record) + size);
}

void call_end_with_descriptor(const struct call *call, int fd, const char *path)
{
	if (fd < 0)
		call_end(call, fd);
	else
		record_with_name(call, RECORD_IO_END, fd, path);
}
