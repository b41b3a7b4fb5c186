// build: -O2
/* Four functions that take turns, two of them mostly in the kernel. Prints the CPU time of each. */
#include "work.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
	SIZE = 1 << 20
};

static void OWN_FRAME fill(void)
{
	char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, SIZE, MADV_NOHUGEPAGE);
	for (int i = 0; i < SIZE; i += 4096)
		memory[i] = 1;
	munmap(memory, SIZE);
}

static void OWN_FRAME mix(void)
{
	volatile double x = 0;
	for (int i = 0; i < 100000; i++)
		x = x * 0.5 + 1;
}

static int random_bytes;

static void OWN_FRAME load(void)
{
	static char buffer[SIZE / 4];
	REQUIRE(read(random_bytes, buffer, sizeof(buffer)) > 0); // mark: read
}

static void OWN_FRAME stir(void)
{
	volatile double x = 0;
	for (int i = 0; i < 50000; i++)
		x = x * 0.25 + 1;
}

int main(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = { { "fill", fill }, { "mix", mix }, { "load", load }, { "stir", stir } };
	random_bytes = open("/dev/urandom", O_RDONLY);
	long times[4] = { 0 };
	/* In no fixed order, which could fall into step with the samples. */
	for (long now = cpu_time_us(); now < 2500000;) {
		long i = random() % 4, before = now;
		parts[i].run();
		now = cpu_time_us();
		times[i] += now - before;
	}
	for (int i = 0; i < 4; i++)
		printf("%s %ld\n", parts[i].name, times[i]);
	return 0;
}
