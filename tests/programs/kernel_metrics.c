// build: -fopenmp
/* Causes known amounts, each in a region. Prints "REGION NAME BEFORE AFTER" from the queries. */
#include "check.h"

#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "../../include/lo2s_muse.h"

enum {
	PAGES = 5000,
	SLEEPS = 100,
	WRITES = 3000,
	MESSAGES = 100,
	MESSAGE_SIZE = 1000,
	MOST_VALUES = 11,
};

static int tcp[2], local[2];
static char message[MESSAGE_SIZE];

static long switches(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void measure(const char *region, void (*work)(void))
{
	double before[MOST_VALUES], after[MOST_VALUES], rates[MOST_VALUES];
	char *names[MOST_VALUES];
	long switches_before = switches();
	TauMuseEventQuery(rates, MOST_VALUES);
	int count = TauMuseMultipleQuery(before, MOST_VALUES);
	lo2s_region_begin(region);
	work();
	lo2s_region_end();
	REQUIRE(lo2s_query(LO2S_RISING, after, MOST_VALUES) == count);
	int rate_count = TauMuseEventQuery(rates, MOST_VALUES);
	printf("%s getrusage %ld %ld\n", region, switches_before, switches());
	REQUIRE(TauMuseGetMetricsMono(names, MOST_VALUES) == count);
	for (int i = 0; i < count; i++)
		printf("%s %s %f %f\n", region, names[i], before[i], after[i]);
	REQUIRE(TauMuseGetMetricsNonMono(names, MOST_VALUES) == rate_count);
	for (int i = 0; i < rate_count; i++)
		printf("%s %s 0 %f\n", region, names[i], rates[i]);
}

static void fault(void)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(memory != MAP_FAILED);
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static void burn(void)
{
	BURN_MS(100);
}

static void doze(void)
{
	for (int i = 0; i < SLEEPS; i++)
		usleep(2000);
}

static void write_often(void)
{
	int fd = open("/dev/null", O_WRONLY);
	for (int i = 0; i < WRITES; i++)
		REQUIRE(write(fd, "x", 1) == 1);
	close(fd);
}

static void talk_tcp(void)
{
	for (int i = 0; i < MESSAGES; i++) {
		REQUIRE(send(tcp[0], message, MESSAGE_SIZE, 0) == MESSAGE_SIZE);
		REQUIRE(recv(tcp[1], message, 1, MSG_PEEK) == 1);
		REQUIRE(recv(tcp[1], message, MESSAGE_SIZE, MSG_WAITALL) == MESSAGE_SIZE);
	}
}

/* Sends 3000 bytes and receives 1000. */
static void talk_locally(void)
{
	int program = open("/proc/self/exe", O_RDONLY);
	FILE *stream = fdopen(dup(local[0]), "w");
	REQUIRE(write(local[0], message, MESSAGE_SIZE) == MESSAGE_SIZE);
	REQUIRE(sendfile(local[0], program, NULL, MESSAGE_SIZE) == MESSAGE_SIZE);
	REQUIRE(fwrite(message, MESSAGE_SIZE, 1, stream) == 1 && fclose(stream) == 0);
	REQUIRE(read(local[1], message, MESSAGE_SIZE) == MESSAGE_SIZE);
}

static void connect_sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
	REQUIRE(getsockname(listener, (void *)&address, &size) == 0);
	tcp[0] = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(connect(tcp[0], (void *)&address, size) == 0);
	tcp[1] = accept(listener, NULL, NULL);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, local) == 0);
}

static void *burn_and_return(void *unused)
{
	burn();
	return unused;
}

static void *burn_and_stay(void *barrier)
{
	burn();
	pthread_barrier_wait(barrier);
	for (;;)
		pause();
	return NULL;
}

static void end_in_each_way(void)
{
	in_thread(burn_and_return, NULL);
	pid_t child = fork();
	if (!child) {
		burn();
		_exit(0);
	}
	REQUIRE(exit_code(child) == 0);
	static pthread_barrier_t barrier;
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	REQUIRE(pthread_create(&thread, NULL, burn_and_stay, &barrier) == 0);
	burn();
	pthread_barrier_wait(&barrier);
}

int main(int count, char **arguments)
{
	if (count > 1 && !strcmp(arguments[1], "endings")) {
		end_in_each_way();
		return 0;
	}
	if (count > 1) {
#pragma omp parallel num_threads(2)
		burn();
		return 0;
	}
	connect_sockets();
	measure("fault", fault);
	measure("burn", burn);
	measure("doze", doze);
	measure("write_often", write_often);
	measure("tcp", talk_tcp);
	measure("local", talk_locally);
}
