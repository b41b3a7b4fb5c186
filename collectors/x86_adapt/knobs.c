#include "collectors/x86_adapt/knobs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/log.h"

#define DEVICES "/dev/x86_adapt"
#define MAX_DEFINITIONS (16 * MIB)

struct cursor {
	const char *next;
	size_t left;
};

static bool take(struct cursor *cursor, void *ret, size_t size)
{
	if (size > cursor->left)
		return false;
	memcpy(ret, cursor->next, size);
	*cursor = (struct cursor){ cursor->next + size, cursor->left - size };
	return true;
}

static bool take_text(struct cursor *cursor, char **ret)
{
	uint32_t size;
	if (!take(cursor, &size, sizeof(size)) || size > cursor->left)
		return false;
	*ret = xcalloc(size + 1, 1);
	take(cursor, *ret, size);
	for (char *letter = *ret; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = ' ';
	return true;
}

static bool take_knob(struct cursor *cursor, struct knob *ret)
{
	if (!take(cursor, &ret->id, sizeof(ret->id)))
		return false;
	if (!take(cursor, &ret->bits, sizeof(ret->bits)))
		return false;
	return take_text(cursor, &ret->name) && take_text(cursor, &ret->description);
}

static char *open_device(const char *path, int *ret)
{
	*ret = open(path, O_RDONLY | O_CLOEXEC);
	if (*ret >= 0)
		return NULL;
	int error = errno;
	const char *remedy = "an administrator can install x86_adapt and load it with: modprobe "
			     "x86_adapt_driver";
	if (error == EMFILE)
		remedy = "raise ulimit -n";
	else if (error == EACCES || error == EPERM)
		remedy = "an administrator can allow it with: chmod -R a+rX " DEVICES;
	return xasprintf("cannot open %s: %s; %s", path, strerror(error), remedy);
}

/** The driver answers only at offset 0: first with the size, then with all of it. */
static bool read_definitions(int fd, bool is_of_node, knob_list *knobs)
{
	uint32_t size;
	if (pread(fd, &size, sizeof(size), 0) != sizeof(size) || size < sizeof(size) ||
	    size > MAX_DEFINITIONS)
		return false;
	AUTO_FREE char *bytes = xcalloc(size, 1);
	if (pread(fd, bytes, size, 0) != size)
		return false;
	struct cursor cursor = { bytes + sizeof(size), size - sizeof(size) };
	while (cursor.left) {
		struct knob knob = { .is_of_node = is_of_node };
		bool is_whole = take_knob(&cursor, &knob);
		array_append(knobs, knob);
		if (!is_whole)
			return false;
	}
	return true;
}

static const char *folder_of(bool is_of_node)
{
	return is_of_node ? "node" : "cpu";
}

static char *load_kind(knob_list *knobs, bool is_of_node)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/definitions", folder_of(is_of_node));
	AUTO_CLOSE int fd = -1;
	char *reason = open_device(path, &fd);
	if (reason || read_definitions(fd, is_of_node, knobs))
		return reason;
	return xasprintf(
		"%s holds no whole list of knobs; have x86_adapt built anew for this kernel", path);
}

char *knobs_load(knob_list *knobs)
{
	char *reason = load_kind(knobs, true);
	return reason ? reason : load_kind(knobs, false);
}

void knobs_free(knob_list *knobs)
{
	array_for_each (knob, knobs) {
		free(knob->name);
		free(knob->description);
	}
	array_free(knobs);
}

char *knob_open(const struct knob *knob, int number, int *ret)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/%d", folder_of(knob->is_of_node), number);
	return open_device(path, ret);
}

bool knobs_print_list(void)
{
	knob_list knobs = { 0 };
	AUTO_FREE char *reason = knobs_load(&knobs);
	for (size_t i = 0; !reason && i < knobs.count; i++)
		printf("%-48s %-4s  %s\n", knobs.items[i].name,
		       folder_of(knobs.items[i].is_of_node), knobs.items[i].description);
	knobs_free(&knobs);
	if (reason)
		log_error("cannot list the knobs: %s", reason);
	return !reason;
}
