// Writes 10 blocks of 1,000 bytes, reads them back in larger ones, and fails to open another file.
#include "work.h"

#include <errno.h>
#include <fcntl.h>

static char buffer[4096];

int main(void)
{
	int fd = open("data", O_WRONLY | O_CREAT | O_EXCL, 0600);
	for (int i = 0; i < 10; i++) {
		ssize_t written = write(fd, buffer, 1000); // mark: write
		REQUIRE(written == 1000);
	}
	REQUIRE(!close(fd));

	fd = open("data", O_RDONLY);
	while (read(fd, buffer, sizeof(buffer)) > 0)
		;
	REQUIRE(!close(fd));

	REQUIRE(open("absent", O_RDONLY) < 0 && errno == ENOENT);
	REQUIRE(write(STDOUT_FILENO, "ok\n", 3) == 3);
	return 0;
}
