/* One line writes many bytes singly to one file, and makes one slower call on another. */
#include "work.h"

#include <fcntl.h>

static void OWN_FRAME put(int fd, size_t size)
{
	static char zeros[1 << 20];
	REQUIRE(write(fd, zeros, size) == (ssize_t)size); // mark: write
}

static void OWN_FRAME put_bytes(int fd)
{
	for (int i = 0; i < 25000; i++)
		put(fd, 1);
}

int main(void)
{
	int often = open("often", O_WRONLY | O_CREAT, 0666);
	put_bytes(often);
	put(open("once", O_WRONLY | O_CREAT, 0666), 1 << 20);
	put_bytes(often);
	return 0;
}
