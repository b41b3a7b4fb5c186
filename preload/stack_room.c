#include "preload/stack_room.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/text.h"
#include "protocol/kernel_files.h"

/** More than the largest signal frame, with that of the handler. */
#define ROOM (16 * KIB)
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

static uintptr_t read_hexadecimal(const char **rest)
{
	uintptr_t number = 0;
	for (; **rest && **rest != '-' && **rest != ' '; ++*rest)
		number =
			number * 16 + (uintptr_t)(**rest <= '9' ? **rest - '0' : **rest - 'a' + 10);
	*rest += **rest != '\0';
	return number;
}

static const char *next_word(const char *rest)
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
	mapping.is_writable = text_after(rest, "rw-p") || text_after(rest, "rwxp");
	mapping.is_guard = text_after(rest, "---p");
	const char *inode = next_word(next_word(next_word(rest)));
	mapping.is_anonymous = *inode == '0';
	mapping.is_first_stack = text_equal(next_word(inode), "[stack]");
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

void stacks_make_room_for_signal(void)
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
				line[length] = *letter;
				length += length + 1 < sizeof(line);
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
