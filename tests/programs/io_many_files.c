/* Opens COUNT distinct files in FOLDER. Where that exists, each is created, and deleted again. */
#include "check.h"

int main(int count, char **arguments)
{
	REQUIRE(count == 3);
	for (int i = 0, files = number(arguments[1]); i < files; i++) {
		char path[4096];
		snprintf(path, sizeof(path), "%s/%d", arguments[2], i);
		int fd = open(path, O_WRONLY | O_CREAT, 0600);
		REQUIRE(fd < 0 ? errno == ENOENT : close(fd) == 0 && unlink(path) == 0);
	}
	return 0;
}
