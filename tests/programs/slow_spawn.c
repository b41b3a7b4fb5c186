// Waits in posix_spawn for half a second, as the child opens a FIFO before its exec.
#include "check.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void *open_other_end(void *unused)
{
	usleep(500000);
	REQUIRE(open("fifo", O_WRONLY) >= 0);
	return unused;
}

int main(void)
{
	pthread_t helper;
	posix_spawn_file_actions_t actions;
	pid_t child;
	REQUIRE(!mkfifo("fifo", 0600) && !pthread_create(&helper, NULL, open_other_end, NULL));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
	char *arguments[] = { "true", NULL };
	REQUIRE(!posix_spawnp(&child, "true", &actions, NULL, arguments, NULL));
	REQUIRE(waitpid(child, NULL, 0) == child && !pthread_join(helper, NULL));
	return 0;
}
