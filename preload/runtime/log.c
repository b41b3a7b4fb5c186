#include "preload/runtime/log.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/decimal.h"
#include "preload/runtime/state.h"
#include "preload/runtime/str.h"

/* Unlike strerror, it neither translates nor allocates. glibc has it from 2.32 on. */
__attribute__((weak)) const char *describe_error(int error) __asm__("strerrordesc_np");

bool stderr_is_original(void)
{
	struct stat status = { 0 };
	return !library.shm || (sys(fstat, STDERR_FILENO, &status) == 0 &&
				status.st_dev == library.settings.stderr_device &&
				status.st_ino == library.settings.stderr_inode);
}

void print_text(const char *text, size_t size)
{
	/* A pipe without a reader would raise SIGPIPE, and a full one would block. */
	struct pollfd output = { .fd = STDERR_FILENO, .events = POLLOUT };
	if (!stderr_is_original())
		return;
	sys(ppoll, &output, 1, &(struct timespec){ 0 });
	if (output.revents == POLLOUT)
		sys(write, STDERR_FILENO, text, size);
}

void print_error(const char *cause, int error)
{
	char line[256], *limit = line + sizeof(line);
	char *end = str_append(line, limit, "lo2s: error: ");
	end = str_append(end, limit, cause);
	if (error) {
		char number[32];
		append_number(stpcpy(number, "error "), (uint64_t)error);
		const char *description = describe_error ? describe_error(error) : NULL;
		end = str_append(end, limit, " (");
		end = str_append(end, limit, description ? description : number);
		end = str_append(end, limit, ")");
	}
	*end++ = '\n';
	print_text(line, (size_t)(end - line));
}
