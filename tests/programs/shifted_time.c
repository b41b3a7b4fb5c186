// build: -shared -fPIC
/* Preloaded, it puts time() ahead by a second for each byte of the file that SHIFT_FILE names. */
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

time_t time(time_t *ret)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	const char *name = getenv("SHIFT_FILE");
	struct stat shift;
	if (name && !stat(name, &shift))
		now.tv_sec += shift.st_size;
	if (ret)
		*ret = now.tv_sec;
	return now.tv_sec;
}
