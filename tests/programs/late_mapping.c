// Ten times: faults in plain memory, waits until the writer has seen that, and faults in a new
// mapping of a file. Every mapping stays.
#include "check.h"

#include <fcntl.h>
#include <sys/mman.h>

static void write_pages(volatile char *data, size_t size)
{
	REQUIRE(data != MAP_FAILED);
	madvise((void *)data, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += (size_t)getpagesize())
		data[at] = 1;
}

int main(void)
{
	size_t size = 2000 * (size_t)getpagesize();
	int fd = open("mapped.out", O_RDWR | O_CREAT, 0600), access = PROT_READ | PROT_WRITE;
	REQUIRE(!ftruncate(fd, (off_t)size));
	for (int round = 0; round < 10; round++) {
		write_pages(mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
		usleep(150000);
		write_pages(mmap(NULL, size, access, MAP_PRIVATE, fd, 0), size);
	}
	usleep(1000000);
	return 0;
}
