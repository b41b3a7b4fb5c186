/*
 * A stand-in for devices that take a register's number as the offset. Reading offset N
 * of FILE gives the number in the text file FILE.registers/N.
 */
// build: -shared -fPIC -D_GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	char link[64], path[PATH_MAX + 64];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX);
	char *end = stpcpy(path + (length > 0 ? length : 0), ".registers");
	if (access(path, F_OK))
		return syscall(SYS_pread64, fd, buffer, size, offset);
	sprintf(end, "/%jd", (intmax_t)offset);
	FILE *file = fopen(path, "re");
	char text[32] = "", *rest = text;
	uint64_t value = file && fgets(text, sizeof(text), file) ? strtoumax(text, &rest, 10) : 0;
	int found = size == sizeof(value) && rest != text;
	if (file)
		fclose(file);
	if (!found) {
		errno = EIO;
		return -1;
	}
	memcpy(buffer, &value, sizeof(value));
	return sizeof(value);
}
