// build: -fopenmp
// I/O calls and constructs in functions of their own: outside a team, or with an argument in one.
#include "work.h"

#include <fcntl.h>

static int fd;

OWN_FRAME static void burn(void)
{
	BURN_MS(20);
}

OWN_FRAME static void solve(void)
{
#pragma omp task
	burn();
#pragma omp taskwait
}

INLINED void crit(void)
{
#pragma omp critical
	{
		burn();
		REQUIRE(write(fd, "x", 1) == 1);
	}
}

OWN_FRAME static void loop(void)
{
#pragma omp for schedule(dynamic)
	for (int i = 0; i < 2; i++)
		burn();
}

OWN_FRAME static void once(void)
{
#pragma omp single nowait
	burn();
}

OWN_FRAME static void after(void)
{
	burn();
}

OWN_FRAME static void load(void)
{
	static char bytes[1 << 20];
	for (long end = cpu_time_us() + 30000; cpu_time_us() < end;)
		REQUIRE(read(fd, bytes, sizeof(bytes)) > 0); // mark: read
}

OWN_FRAME static void steps(void)
{
	solve();
	crit();
	loop();
	once();
	after();
	load();
}

int main(int argc, char **argv)
{
	(void)argv;
	fd = open("/dev/zero", O_RDWR);
	if (argc == 1) {
		steps();
		return 0;
	}
#pragma omp parallel num_threads(2)
	steps();
	return 0;
}
