/* Starts without standard descriptors, and finds them free. Its own file becomes descriptor 2. */
#include "check.h"

int main(void)
{
	touch_everywhere("/dev/null");
	for (int fd = 0; fd < 3; fd++)
		REQUIRE(open("own.dat", O_WRONLY | O_CREAT, 0666) == fd);
	touch_everywhere("/dev/null");
	return 0;
}
