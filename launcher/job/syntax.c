#include "launcher/job/syntax.h"

#include "launcher/search_path.h"

/*
 * Versions, vendors and plugins add options. One that is in no list takes the next word as its
 * value, unless that word is a program. The lists therefore need only the options without a value,
 * as their program may be missing on this node, and those whose value could name a program.
 */
struct syntax {
	const char *without_value, *with_value;
};

static const struct syntax hydra = {
	.without_value =
		" disable-auto-cleanup disable-hostname-propagation disable-x enable-auto-cleanup"
		" enable-hostname-propagation enable-x envall envnone genvall genvnone h help"
		" hybrid-hosts info l noconf nolocal ordered-output pmi-port prepend-rank"
		" print-all-exitcodes print-rank-map profile skip-launch-node v V verbose version ",
	.with_value =
		" bind-to binding bootstrap bootstrap-exec configfile demux envlist errfile"
		" errfile-pattern f genvlist gtool host hostfile hostlist hosts iface launcher"
		" launcher-exec localhost machine machinefile map-by membind nameserver order-nodes"
		" outfile outfile-pattern path prepend-pattern rmk s topolib wdir ",
};

static const struct syntax srun = {
	.without_value =
		" bcast compress contiguous disable-status exact exclusive external-launcher help"
		" immediate interactive kill-on-bad-exit label multi-prog nice no-allocate no-kill"
		" overcommit overlap oversubscribe preserve-env propagate pty quiet"
		" quit-on-interrupt reboot resv-ports spread-job test-only unbuffered usage"
		" use-min-nodes verbose version x11 ",
	.with_value =
		" account chdir clusters comment constraint container cpu-bind distribution epilog"
		" error exclude export gres hint input job-name licenses mail-user mem-bind mpi"
		" network nodefile nodelist output partition prefer profile prolog qos reservation"
		" task-epilog task-prolog wckey ",
};

#define SRUN_LETTERS_WITH_VALUE "AbBcCdDeFGiJLmMnNopqrStTwWx"
#define SRUN_LETTERS_WITH_OPTIONAL_VALUE "IkK"

static bool is_listed(const char *list, const char *name)
{
	AUTO_FREE char *entry = xasprintf(" %s ", name);
	return strstr(list, entry);
}

static size_t long_option_words(const struct syntax *syntax, const char *name, const char *next)
{
	if (!next || strchr(name, '=') || is_listed(syntax->without_value, name))
		return 1;
	if (is_listed(syntax->with_value, name))
		return 2;
	AUTO_FREE char *program = find_rank_program(next);
	return program || *next == '-' ? 1 : 2;
}

static bool is_named(const char *name, const char *wanted)
{
	size_t length = strcspn(name, "=");
	return length == strlen(wanted) && !strncmp(name, wanted, length);
}

static struct launcher_option read_hydra_option(char *const *words)
{
	const char *name = words[0] + strspn(words[0], "-");
	struct launcher_option option = { .words = long_option_words(&hydra, name, words[1]) };
	if (is_named(name, "configfile"))
		option.role = PROGRAMS_IN_VALUE;
	if (!is_named(name, "env") && !is_named(name, "genv"))
		return option;
	/* The variable and its value are two words, or one with an equals sign. */
	const char *attached = strchr(name, '=');
	const char *variable = attached ? attached + 1 : words[1];
	option.words = !attached && variable ? 2 : 1;
	if (variable && !strchr(variable, '=') && words[option.words])
		option.words++;
	return option;
}

static size_t srun_letters_words(const char *letters, const char *next)
{
	letters += strcspn(letters, SRUN_LETTERS_WITH_VALUE SRUN_LETTERS_WITH_OPTIONAL_VALUE);
	bool lacks_value = *letters && !letters[1] && strchr(SRUN_LETTERS_WITH_VALUE, *letters);
	return lacks_value && next ? 2 : 1;
}

static struct launcher_option read_srun_option(char *const *words)
{
	if (words[0][1] != '-')
		return (struct launcher_option){ .words = srun_letters_words(words[0], words[1]) };
	const char *name = words[0] + 2;
	if (!*name)
		return (struct launcher_option){ 1, END_OF_OPTIONS };
	/* srun takes abbreviations, and no other option starts like this one. */
	if (strlen(name) > 1 && !strncmp(name, "multi-prog", strlen(name)))
		return (struct launcher_option){ 1, PROGRAMS_IN_FILE };
	if (is_named(name, "bcast"))
		return (struct launcher_option){ 1, COPIES_PROGRAM };
	return (struct launcher_option){ .words = long_option_words(&srun, name, words[1]) };
}

struct launcher_option read_launcher_option(enum launcher launcher, char *const *words)
{
	if (words[0][0] != '-' || !words[0][1])
		return (struct launcher_option){ 0 };
	return launcher == SRUN ? read_srun_option(words) : read_hydra_option(words);
}
