/* Replaces malloc by one that does I/O and starts a thread as it sets up, and counts its calls. */
// trace: malloc.dat has 3 bytes written and 0 bytes read
#include "check.h"

#include <stdatomic.h>

#define HEADER 64

static _Alignas(HEADER) char arena[16 << 20];
static atomic_size_t used;

void *malloc(size_t size)
{
	static atomic_bool started;
	bool first = !atomic_exchange(&started, true);
	if (first)
		in_thread(touch_in_thread, "malloc.dat");
	size_t start = atomic_fetch_add(&used, (size / HEADER + 2) * HEADER);
	REQUIRE(start + size + HEADER < sizeof(arena));
	*(size_t *)(arena + start) = size;
	return arena + start + HEADER;
}

/* Memory is never used twice, so it is all zero. */
void *calloc(size_t count, size_t size)
{
	void *(*volatile allocate)(size_t) = malloc;
	return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
	void *memory = calloc(1, size);
	size_t old_size = old ? *(size_t *)((char *)old - HEADER) : 0;
	return old ? memcpy(memory, old, old_size < size ? old_size : size) : memory;
}

void free(void *memory)
{
	(void)memory;
}

int main(void)
{
	REQUIRE(used == 0);
	void *volatile block = malloc(1);
	free(block);
	size_t before = used;
	/* The thread gets the first one's stack, so libc needs no memory for it either. */
	touch("malloc.dat");
	in_thread(touch_in_thread, "malloc.dat");
	REQUIRE(used == before);
	PASS("own_malloc");
	return 0;
}
