#include "preload/io/descriptors.h"

#include <fcntl.h>

#include "base/decimal.h"
#include "preload/runtime/record.h"
#include "preload/runtime/scope_stack.h"
#include "preload/runtime/str.h"
#include "preload/runtime/task.h"

void descriptor_set_known(int fd, bool known)
{
	/* The child of a vfork shares this memory, but not the descriptors. */
	if ((unsigned)fd >= KNOWN_FD_LIMIT || !task_owns_tls())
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

static void set_name(int fd, uint64_t hash)
{
	if ((unsigned)fd < NAMED_FD_LIMIT && task_owns_tls())
		library.process->file_names[fd] = hash;
}

void descriptor_duplicated(int fd, int copy)
{
	set_name(copy, (unsigned)fd < NAMED_FD_LIMIT ? descriptor_name(fd) : scope_unique_key());
	descriptor_set_known(copy, true);
}

static void forget_invalid_descriptors(void)
{
	struct process_state *process = library.process;
	uint32_t invalidations = process->fd_invalidations;
	if (invalidations == process->fd_invalidations_seen)
		return;
	for (size_t i = 0; i < process->known_words; i++)
		process->known_fds[i] = 0;
	/* Last, as other threads trust the bitmap from here on. */
	process->fd_invalidations_seen = invalidations;
}

/** @return The size with the zero. The name is empty where /proc cannot tell it. */
static size_t read_name(int fd, char name[static PATH_MAX])
{
	char link[48];
	append_number(stpcpy(link, "/proc/thread-self/fd/"), (uint64_t)fd);
	long length = sys(readlinkat, AT_FDCWD, link, name, PATH_MAX);
	if (length < 0 || length == PATH_MAX)
		length = 0;
	name[length] = '\0';
	return (size_t)length + 1;
}

static void record_descriptor(enum record_kind kind, enum io_call name, int fd, int flags,
			      int64_t offset)
{
	struct reservation reservation = record_reserve(sizeof(struct io_record) + PATH_MAX);
	struct io_record *record = reservation.record;
	if (!record)
		return;
	*record = (struct io_record){ .fd = fd, .flags = flags, .offset = offset };
	size_t size = read_name(fd, record->path);
	uint64_t hash = size > 1 ? str_hash(record->path) : scope_unique_key();
	record_commit(reservation, kind, name, sizeof(*record) + size);
	set_name(fd, hash);
	descriptor_set_known(fd, true);
}

void descriptor_describe(int fd)
{
	if (fd < 0 || library.passive)
		return;
	forget_invalid_descriptors();
	long flags = sys(fcntl, fd, F_GETFL);
	if (flags < 0)
		return;
	if (sys(fcntl, fd, F_GETFD) == FD_CLOEXEC)
		flags |= O_CLOEXEC;
	long offset = sys(lseek, fd, 0, SEEK_CUR);
	record_descriptor(RECORD_IO_DESCRIPTOR, CALL_open, fd, (int)flags,
			  offset < 0 ? NO_OFFSET : offset);
}

void descriptor_created(enum io_call name, int fd, int flags)
{
	if (!library.passive)
		record_descriptor(RECORD_IO_CREATED, name, fd, flags, 0);
}
