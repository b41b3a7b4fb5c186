/* Both functions take the same CPU time, but busy() has 15 times the page faults. */
#include "work.h"

#include <sys/mman.h>

static char *memory;

INLINED void fault_then_spin(size_t pages)
{
	long end = cpu_time_us() + 2000;
	for (size_t i = 0; i < pages; i++)
		memory[i * 4096] = 1;
	madvise(memory, pages * 4096, MADV_DONTNEED);
	while (cpu_time_us() < end)
		for (int spin = 0; spin < 50000; spin++)
			__asm__ volatile("" : "+r"(spin));
}

static void OWN_FRAME busy(void)
{
	fault_then_spin(30);
}

static void OWN_FRAME stalled(void)
{
	fault_then_spin(2);
}

int main(void)
{
	memory = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, 1 << 20, MADV_NOHUGEPAGE);
	for (int i = 0; i < 150; i++) {
		busy();
		stalled();
	}
	return 0;
}
