/* Another tool, which hooks stdio first when it is preloaded after ours. */
#include "check.h"

#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

static ssize_t (*next_read)(FILE *stream, void *bytes, ssize_t size);

static ssize_t own_read(FILE *stream, void *bytes, ssize_t size)
{
	return next_read(stream, bytes, size);
}

__attribute__((constructor)) static void hook(void)
{
	void **slot = (void **)dlsym(RTLD_DEFAULT, "_IO_file_jumps") + 14;
	size_t page = (size_t)getpagesize();
	REQUIRE(mprotect((char *)slot - (uintptr_t)slot % page, page, PROT_READ | PROT_WRITE) == 0);
	next_read = *slot;
	*slot = own_read;
}
