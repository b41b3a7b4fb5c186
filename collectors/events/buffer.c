#include "collectors/events/buffer.h"

#include <sys/mman.h>

static size_t mapped_size(size_t pages)
{
	return (pages + 1) * (size_t)getpagesize();
}

bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t pages, bool writable)
{
	void *memory = mmap(NULL, mapped_size(pages), PROT_READ | (writable ? PROT_WRITE : 0),
			    MAP_SHARED, fd, 0);
	*buffer = (struct perf_buffer){ 0 };
	if (memory != MAP_FAILED)
		*buffer = (struct perf_buffer){ .header = memory, .pages = pages };
	return buffer->header;
}

void perf_buffer_unmap(struct perf_buffer *buffer)
{
	if (buffer->header)
		munmap(buffer->header, mapped_size(buffer->pages));
	*buffer = (struct perf_buffer){ 0 };
}
