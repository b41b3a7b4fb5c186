#include "preload/interpose/stack_guards.h"

#include <sys/auxv.h>
#include <sys/resource.h>

#include "preload/runtime/str.h"
#include "preload/runtime/util.h"
#include "protocol/kernel_files.h"

/** More than the largest signal frame, with that of the handler. */
#define ROOM max_u64(16 * KIB, getauxval(AT_PAGESZ))
#ifndef MADV_GUARD_REMOVE
#define MADV_GUARD_REMOVE 103
#endif
#define STAT_THREAD_COUNT 20

struct mapping {
	uintptr_t start, end;
	bool is_writable, is_guard, is_anonymous, is_first_stack;
};

/** Static, as the calling thread may be short of stack too. */
static char text[4 * KIB], line[128];

/** Moves @p rest past the number and its separator. */
static uintptr_t read_hexadecimal(const char **rest)
{
	uintptr_t number = 0;
	while (**rest) {
		char digit = *(*rest)++;
		if (digit == '-' || digit == ' ')
			break;
		number = number * 16 + (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
	}
	return number;
}

static const char *next_column(const char *rest)
{
	while (*rest && *rest != ' ')
		rest++;
	while (*rest == ' ')
		rest++;
	return rest;
}

static struct mapping parse_mapping(const char *rest)
{
	struct mapping mapping = { 0 };
	mapping.start = read_hexadecimal(&rest);
	mapping.end = read_hexadecimal(&rest);
	mapping.is_writable = str_skip_prefix(rest, "rw-p") || str_skip_prefix(rest, "rwxp");
	mapping.is_guard = str_skip_prefix(rest, "---p");
	const char *inode = next_column(next_column(next_column(rest)));
	mapping.is_anonymous = *inode == '0';
	mapping.is_first_stack = str_equal(next_column(inode), "[stack]");
	return mapping;
}

static bool can_grow(const struct mapping *stack)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	sys(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	return stack->end - stack->start + ROOM <= limit.rlim_cur;
}

/** The kernel does not tell which mappings are stacks, so any that could be one is treated so. */
static void make_room(const struct mapping *mapping, const struct mapping *below)
{
	if (!mapping->is_writable || (mapping->is_first_stack && can_grow(mapping)))
		return;
	/* Since Linux 6.13, guard pages may also lie inside a mapping. */
	if (mapping->is_anonymous)
		sys(madvise, mapping->start, mapping->end - mapping->start, MADV_GUARD_REMOVE);
	uintptr_t hole = min_u64(mapping->start - below->end, ROOM);
	uintptr_t guard = below->is_guard ? min_u64(below->end - below->start, ROOM) : 0;
	if (hole)
		sys(mmap, mapping->start - hole, hole, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	else if (guard)
		sys(mprotect, mapping->start - guard, guard, PROT_READ | PROT_WRITE);
}

void stack_guards_remove(void)
{
	proc_read(AT_FDCWD, "/proc/self/stat", text, sizeof(text));
	if (proc_stat_field(text, STAT_THREAD_COUNT) == 1)
		return;
	/* The first thread may have ended, and /proc/self then shows no mappings. */
	long fd = sys(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	struct mapping below = { 0 };
	size_t length = 0;
	for (long size; (size = sys(read, fd, text, sizeof(text))) > 0;) {
		for (const char *letter = text; letter < text + size; letter++) {
			if (*letter != '\n') {
				if (length + 1 < sizeof(line))
					line[length++] = *letter;
				continue;
			}
			line[length] = '\0';
			length = 0;
			struct mapping mapping = parse_mapping(line);
			/* One that has grown by our changes may be listed again. */
			if (mapping.start >= below.end)
				make_room(&mapping, &below);
			below = mapping;
		}
	}
	sys(close, fd);
}
