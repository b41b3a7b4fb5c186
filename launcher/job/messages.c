#include "launcher/job/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <sys/file.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/strings.h"
#include "protocol/output_folder.h"

/* As base/log.c writes them. */
#define LINE_START "lo2s: "
#define WARNING "warning: "
#define ERROR "error: "

int messages_await(const struct rank *rank)
{
	AUTO_FREE char *path = xasprintf("%s/" MESSAGES_NAME, rank->folder);
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		log_verbose("waiting for the writer of rank %d", rank->number);
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	}
	return fd;
}

static string_list read_lines(const struct rank *rank)
{
	string_list lines = { 0 };
	AUTO_FREE char *text = read_text("%s/" MESSAGES_NAME, rank->folder);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (starts_with(line, LINE_START))
			array_append(&lines, xstrdup(line + strlen(LINE_START)));
		else if (*line)
			array_append(&lines, xasprintf(WARNING "%s", line));
	}
	return lines;
}

void messages_print_summary(const struct rank *rank)
{
	AUTO_STRINGS string_list lines = read_lines(rank);
	array_for_each (line, &lines) {
		/* These lead to the rank's own trace, which the job's replaces. */
		bool names_trace = starts_with(*line, "trace written to ") ||
				   starts_with(*line, "view it in ");
		if (!names_trace && !starts_with(*line, WARNING) && !starts_with(*line, ERROR))
			log_info("rank %d: %s", rank->number, *line);
	}
}

struct warning {
	char *text;
	id_list ranks;
};

struct warnings {
	ARRAY(struct warning *) in_order;
	void *by_text; /**< For tsearch(). */
};

static int compare_texts(const void *left, const void *right)
{
	return strcmp(((const struct warning *)left)->text, ((const struct warning *)right)->text);
}

static void add_warning(struct warnings *warnings, char *text, int rank)
{
	struct warning **found =
		tfind(&(struct warning){ .text = text }, &warnings->by_text, compare_texts);
	struct warning *warning = found ? *found : xcalloc(1, sizeof(*warning));
	if (!found) {
		warning->text = xstrdup(text);
		array_append(&warnings->in_order, warning);
		tsearch(warning, &warnings->by_text, compare_texts);
	}
	if (!warning->ranks.count || warning->ranks.items[warning->ranks.count - 1] != rank)
		array_append(&warning->ranks, rank);
}

static void free_warning(void *item)
{
	struct warning *warning = item;
	free(warning->text);
	array_free(&warning->ranks);
	free(warning);
}

void messages_print_warnings(const rank_list *ranks)
{
	struct warnings warnings = { 0 };
	array_for_each (rank, ranks) {
		AUTO_STRINGS string_list lines = read_lines(rank);
		/* The error of a recovery is void once a later one has succeeded. */
		bool has_failed = !folder_has(rank->folder, ANCHOR_NAME);
		array_for_each (line, &lines)
			if (starts_with(*line, WARNING) ||
			    (has_failed && starts_with(*line, ERROR)))
				add_warning(&warnings, *line, rank->number);
	}
	array_for_each (warning, &warnings.in_order) {
		AUTO_FREE char *who = ranks_text(&(*warning)->ranks);
		const char *text = (*warning)->text;
		if (starts_with(text, ERROR))
			log_error("%s: %s", who, text + strlen(ERROR));
		else
			log_warning("%s: %s", who, text + strlen(WARNING));
	}
	tdestroy(warnings.by_text, free_warning);
	array_free(&warnings.in_order);
}
