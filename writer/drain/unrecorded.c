#include "writer/drain/unrecorded.h"

#include <inttypes.h>

#include "protocol/launch.h"

void image_observe_mapping(struct image *image, const char *path)
{
	const char *name = basename(path);
	image->has_code = true;
	image->has_library |= !strcmp(name, basename(PRELOAD_PATH));
	image->has_loader |= !strncmp(name, "ld-linux", strlen("ld-linux"));
	image->has_libc |= !strncmp(name, "libc.so", strlen("libc.so")) ||
			   !strncmp(name, "libc-", strlen("libc-"));
}

void unrecorded_end_image(struct unrecorded *list, const struct image *image, const char *name)
{
	bool ended_in_loader = image->has_loader && !image->has_libc;
	/* A task with two sets of perf events reports its exec twice, with nothing in between. */
	bool never_ran = image->began_with_exec && !image->has_code;
	if (image->has_io_source || ended_in_loader || never_ran)
		return;
	if (image->has_library && image->began_with_exec) {
		/* ldd runs the loader as a program, which maps the libraries and starts none. */
		bool only_listed = !strncmp(name, "ld-linux", strlen("ld-linux"));
		list->out_of_reach += !image->may_be_starting && !only_listed;
		return;
	}
	list->count++;
	for (size_t i = 0; i < list->name_count; i++) {
		if (!strcmp(list->names[i], name))
			return;
	}
	if (list->name_count < MAX_UNRECORDED_NAMES)
		snprintf(list->names[list->name_count++], TASK_NAME_SIZE, "%s", name);
	else
		list->has_more_names = true;
}

char *unrecorded_sentence(const struct unrecorded *list, const char *remedy)
{
	if (!list->count)
		return NULL;
	char names[MAX_UNRECORDED_NAMES * (TASK_NAME_SIZE + 2)], *end = names;
	for (size_t i = 0; i < list->name_count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), list->names[i]);
	*end = '\0';
	return xasprintf("%" PRIu64 " %s no I/O record (%s%s): the library is not in static "
			 "programs, after a cleared environment, or with -p; %s",
			 list->count, list->count == 1 ? "process has" : "processes have", names,
			 list->has_more_names ? " and others" : "", remedy);
}
