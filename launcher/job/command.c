#include "launcher/job/command.h"

#include "base/log.h"
#include "launcher/job/syntax.h"
#include "options/rank_settings.h"

#define BLANKS " \t\r\n"
/** Divides the programs of a job that has several. */
#define NEXT_PROGRAM ":"

static char *rank_prefix(const struct job_command *command)
{
	return xasprintf("%s " JOB_RANK_FLAG " %s", command->own_path, command->settings);
}

/** Open MPI's daemons put the words of this parameter before each program. */
static void set_agent(const struct job_command *command)
{
	static const char *const names[] = { "OMPI_MCA_orte_fork_agent",
					     "PRTE_MCA_odls_base_exec_agent" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *agent = rank_prefix(command);
		const char *users = getenv(names[i]);
		if (users && *users)
			append_text(&agent, " ", users);
		setenv(names[i], agent, true);
	}
}

static char *const *copy_words(char *const *words, size_t count, string_list *ret)
{
	for (; count; count--)
		array_append(ret, xstrdup(*words++));
	return words;
}

static bool ends_program(const char *word)
{
	return !word || !strcmp(word, NEXT_PROGRAM);
}

/** Copies a program with its arguments, and the colon after them. @return The next word. */
static char *const *copy_arguments(char *const *words, string_list *ret)
{
	size_t count = 0;
	while (!ends_program(words[count]))
		count++;
	return copy_words(words, words[count] ? count + 1 : count, ret);
}

static char *const *wrap_program(const struct job_command *command, char *const *words,
				 string_list *ret)
{
	if (!ends_program(*words)) {
		array_append(ret, xstrdup(command->own_path));
		array_append(ret, xstrdup(JOB_RANK_FLAG));
		array_append(ret, xstrdup(command->settings));
	}
	return copy_arguments(words, ret);
}

/** A line of Hydra's -configfile is like its command line, and may end in a comment. */
static void wrap_hydra_line(const struct job_command *command, char *line, FILE *output)
{
	line[strcspn(line, "#")] = '\0';
	AUTO_ARRAY ARRAY(char *) words = { 0 };
	for (char *rest, *word = strtok_r(line, BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest))
		array_append(&words, word);
	array_append(&words, NULL);
	AUTO_STRINGS string_list wrapped = { 0 };
	for (char *const *word = words.items; *word;) {
		size_t count = read_launcher_option(HYDRA, word).words;
		word = count ? copy_words(word, count, &wrapped)
			     : wrap_program(command, word, &wrapped);
	}
	array_for_each (word, &wrapped)
		fprintf(output, "%s ", *word);
	fputc('\n', output);
}

/** A line of srun's --multi-prog has ranks, and then their program. */
static void wrap_srun_line(const struct job_command *command, const char *line, FILE *output)
{
	const char *ranks = line + strspn(line, BLANKS);
	if (!*ranks || *ranks == '#')
		return;
	int length = (int)strcspn(ranks, BLANKS);
	AUTO_FREE char *prefix = rank_prefix(command);
	fprintf(output, "%.*s %s%s", length, ranks, prefix, ranks + length);
}

static void wrap_lines(const struct job_command *command, FILE *input, FILE *output)
{
	AUTO_FREE char *line = NULL;
	bool is_continued = false;
	for (size_t size = 0; getline(&line, &size, input) > 0;) {
		if (command->launcher == HYDRA) {
			wrap_hydra_line(command, line, output);
			continue;
		}
		if (is_continued)
			fputs(line, output);
		else
			wrap_srun_line(command, line, output);
		is_continued = strstr(line, "\\\n");
	}
}

/** Adds the name of a copy of the file, in which each program is wrapped. */
static bool wrap_file(const struct job_command *command, const char *name, string_list *ret)
{
	AUTO_FCLOSE FILE *input = fopen(name, "re");
	if (!input)
		return log_fail("cannot read the list of programs '%s': %m; check its name", name);
	char *copy = xasprintf("%s/programs%zu", command->folder, ret->count);
	array_append(ret, copy);
	AUTO_FCLOSE FILE *output = fopen(copy, "we");
	if (output)
		wrap_lines(command, input, output);
	if (!output || fflush(output) || ferror(output))
		return log_fail("cannot write '%s': %m; choose another folder with -o", copy);
	return true;
}

static bool wrap_file_in_value(const struct job_command *command, char *const *option,
			       string_list *ret)
{
	const char *attached = strchr(option[0], '=');
	const char *name = attached ? attached + 1 : option[1];
	array_append(ret, xmemdup(option[0], strcspn(option[0], "=")));
	return !name || wrap_file(command, name, ret);
}

/** Handles the options of one program, and that program. @return The next word; NULL on error. */
static char *const *wrap_part(const struct job_command *command, char *const *words,
			      string_list *ret)
{
	bool names_file = false;
	for (bool has_options = true; has_options && *words;) {
		struct launcher_option option = read_launcher_option(command->launcher, words);
		if (option.role == COPIES_PROGRAM) {
			log_error("srun's --bcast would copy lo2s-run instead of the program; copy "
				  "the program with sbcast first");
			return NULL;
		}
		if (option.role != PROGRAMS_IN_VALUE)
			copy_words(words, option.words, ret);
		else if (!wrap_file_in_value(command, words, ret))
			return NULL;
		words += option.words;
		names_file |= option.role == PROGRAMS_IN_FILE;
		has_options = option.words && option.role != END_OF_OPTIONS;
	}
	if (!names_file || !*words)
		return wrap_program(command, words, ret);
	return wrap_file(command, *words, ret) ? copy_arguments(words + 1, ret) : NULL;
}

bool job_command_build(const struct job_command *command, char *const *words, string_list *ret)
{
	words = copy_words(words, 1, ret);
	if (command->launcher == OPEN_MPI)
		set_agent(command);
	while (words && *words)
		words = command->launcher == OPEN_MPI ? copy_words(words, 1, ret)
						      : wrap_part(command, words, ret);
	array_append(ret, NULL);
	return words;
}
