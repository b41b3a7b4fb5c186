// Faults of one thread in its use of the C library and the kernel. See advice.h.
// build: -O2
#include "advice.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

OWN_FRAME static void tiny_io(void)
{
	int fd = open("tiny.out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	FILE *buffered = fdopen(fd, "w");
	for (int i = 0; i < 400000; i++) {
		if (is_fixed)
			fwrite(&i, sizeof(i), 1, buffered);
		else
			REQUIRE(write(fd, &i, sizeof(i)) == sizeof(i));
	}
	compute(200000);
	fclose(buffered);
	unlink("tiny.out");
}

OWN_FRAME static void slow_io(void)
{
	for (int i = 0; i < 300000; i++) {
		if (!is_fixed || !i)
			REQUIRE(access("/usr/share/doc/../../lib/../include/stdio.h", R_OK) == 0);
		compute(1);
	}
}

OWN_FRAME static void formatted_io(void)
{
	FILE *file = fopen("/dev/null", "w");
	for (int i = 0; i < 1000000; i++) {
		double value = i / 7.0;
		if (is_fixed)
			fwrite(&value, sizeof(value), 1, file);
		else
			fprintf(file, "%.15g\n", value);
	}
	compute(200000);
	fclose(file);
}

OWN_FRAME static void allocator(void)
{
	static char *blocks[64];
	for (int step = 0; step < 200000; step++) {
		for (int i = 0; i < 64; i++) {
			if (!blocks[i])
				blocks[i] = malloc(1100 + 16 * (size_t)i);
			*(volatile char *)blocks[i] = 1;
		}
		for (int i = 0; i < 64 && !is_fixed; i++) {
			free(blocks[i]);
			blocks[i] = NULL;
		}
		compute(1);
	}
}

OWN_FRAME static void system_calls(void)
{
	for (int i = 0; i < 2000000; i++) {
		cpu_set_t allowed;
		if (!is_fixed || !i)
			sched_getaffinity(0, sizeof(allowed), &allowed); // mark: call
	}
	compute(200000);
}

OWN_FRAME static void mapped_file(void)
{
	const size_t size = 32 << 20;
	int fd = open("mapped.out", O_RDWR | O_CREAT | O_TRUNC, 0600);
	static char block[4096] = { 1 };
	for (size_t done = 0; done < size; done += sizeof(block))
		REQUIRE(write(fd, block, sizeof(block)) == sizeof(block));
	volatile char *data = NULL;
	for (int pass = 0; pass < 30; pass++) {
		if (!data)
			data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
		for (size_t i = 0; i < size; i += sizeof(block))
			data[i]++; // mark: mapped
		compute(5000);
		if (!is_fixed) {
			munmap((void *)data, size);
			data = NULL;
		}
	}
	unlink("mapped.out");
}

OWN_FRAME static void cold_file(void)
{
	enum {
		PAGES = 8192,
		PAGE = 4096
	};
	int fd = open("cold.out", O_RDWR | O_CREAT | O_TRUNC, 0600);
	static char contents[PAGES * PAGE];
	REQUIRE(write(fd, contents, sizeof(contents)) == sizeof(contents));
	fsync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	volatile char *data = mmap(NULL, sizeof(contents), PROT_READ,
				   MAP_SHARED | (is_fixed ? MAP_POPULATE : 0), fd, 0);
	madvise((void *)data, sizeof(contents), MADV_RANDOM);
	for (size_t i = 0; i < PAGES; i++)
		(void)data[i * 1237 % PAGES * PAGE];
	unlink("cold.out");
}

/** No fault: all memory is faulted in once. */
OWN_FRAME static void first_touch(void)
{
	const size_t size = 600 << 20;
	volatile char *data =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)data, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < size; i += 64)
		data[i] = 1; // mark: first
}

OWN_FRAME static void sleeping(void)
{
	for (int job = 0; job < 20; job++) {
		pid_t child = fork();
		if (!child) {
			compute(8000);
			_exit(0);
		}
		while (!waitpid(child, NULL, is_fixed ? 0 : WNOHANG))
			usleep(35000); // mark: sleep
	}
}

OWN_FRAME static void migration(void)
{
	cpu_set_t allowed, one;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	static volatile char data[512 << 10];
	for (int step = 0, cpu = 0; step < 4000; step++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (!is_fixed || !step)
			sched_setaffinity(0, sizeof(one), &one);
		for (size_t i = 0; i < sizeof(data); i += 64)
			data[i]++;
		compute(40);
	}
}

OWN_FRAME static void memory_bound(void)
{
	enum {
		SIZE = 4096
	};
	static volatile long table[SIZE][SIZE];
	for (int pass = 0; pass < 6; pass++)
		for (int i = 0; i < SIZE; i++)
			for (int j = 0; j < SIZE; j++)
				*(is_fixed ? &table[i][j] : &table[j][i]) += pass;
}

int main(int argc, char **argv)
{
	static const struct advice_case cases[] = {
		{ "tiny_io", tiny_io },		  { "slow_io", slow_io },
		{ "formatted_io", formatted_io }, { "allocator", allocator },
		{ "system_calls", system_calls }, { "mapped_file", mapped_file },
		{ "cold_file", cold_file },	  { "first_touch", first_touch },
		{ "sleeping", sleeping },	  { "migration", migration },
		{ "memory_bound", memory_bound }, { 0 },
	};
	run_case(cases, argc, argv);
}
