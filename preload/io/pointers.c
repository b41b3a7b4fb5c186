#include "preload/io/pointers.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "preload/runtime/readable.h"

/** @return The size with the zero. */
static size_t copy_readable(char *to, const char *path)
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

/** Asking the kernel each time is cheap, and right even after a chdir inside libc. */
static size_t put_working_folder_before(char *path, size_t size)
{
	char *spare = path + PATH_MAX;
	memcpy(spare, path, size);
	long folder_size = sys(getcwd, path, PATH_MAX);
	/* Then the writer uses the last chdir that it has seen. */
	if (folder_size <= 0 || path[0] != '/')
		folder_size = 0;
	else
		path[folder_size - 1] = '/';
	memmove(path + folder_size, spare, size);
	return (size_t)folder_size + size;
}

size_t path_copy(char *to, int folder, const char *path)
{
	*to = '\0';
	size_t size = library.passive ? 1 : copy_readable(to, path);
	if (folder == AT_FDCWD && size > 1 && *to != '/')
		return put_working_folder_before(to, size);
	return size;
}

int64_t vector_size(long address, long count)
{
	const struct iovec *parts = (const struct iovec *)address;
	uint64_t size = 0;
	if (count > 0 && count <= IOV_MAX &&
	    memory_is_readable(parts, (size_t)count * sizeof(*parts))) {
		for (long i = 0; i < count; i++)
			size += parts[i].iov_len;
	}
	return (int64_t)size;
}

int64_t offset_at(long address)
{
	const int64_t *offset = (const int64_t *)address;
	return offset && memory_is_readable(offset, sizeof(*offset)) ? *offset : NO_OFFSET;
}
