/* Does what each line of its input says, and answers with its process id. */
#include "work.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

OWN_FRAME static void burn(long ms)
{
	BURN_MS(ms);
}

static void write_bytes(int fd, long count)
{
	while (count--)
		REQUIRE(write(fd, "x", 1) == 1);
}

static void *obey(void *unused);

static void carry_out(const char *order, long number, int sink)
{
	pthread_t heir;
	if (!strcmp(order, "write")) {
		write_bytes(sink, number);
	} else if (!strcmp(order, "burn")) {
		burn(number);
	} else if (!strcmp(order, "raise")) {
		raise((int)number);
	} else if (!strcmp(order, "abort")) {
		abort();
	} else if (!strcmp(order, "_exit")) {
		_exit((int)number);
	} else {
		REQUIRE(!strcmp(order, "end_first_thread"));
		REQUIRE(!pthread_create(&heir, NULL, obey, NULL));
		pthread_exit(NULL);
	}
}

static void *obey(void *unused)
{
	(void)unused;
	int sink = open("/dev/zero", O_WRONLY);
	for (char line[64];;) {
		printf("%d\n", getpid());
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			exit(7);
		char *argument = line + strcspn(line, " \n");
		long number = strtol(argument, NULL, 10);
		*argument = '\0';
		carry_out(line, number, sink);
	}
}

int main(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	obey(NULL);
}
