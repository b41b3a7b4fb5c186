/* lo2s-report: from a finished trace to findings, tables, a page or another tool's format. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/nearest.h"
#include "otf2/foreign_clocks.h"
#include "otf2/reader.h"
#include "report/merged_input.h"
#include "report/output/request.h"

#define EXIT_USAGE 2
#define MAX_SECONDS 1e9

static const struct format {
	const char *name, *suffix;
	/* A format has one of these two. */
	void (*print)(FILE *output, const struct run *run);
	bool (*write)(const struct request *request);
	bool compares, is_folder, suits_terminal;
} formats[] = {
	{ "text", ".txt", print_text, .compares = true, .suits_terminal = true },
	{ "json", ".json", print_json, .compares = true, .suits_terminal = true },
	{ "html", ".html", .write = write_html, .compares = true },
	{ "folded", ".folded", print_folded, .suits_terminal = true },
	{ "perfetto", ".perfetto.json", .write = write_perfetto },
	{ "otf2-regions", NULL, .write = write_otf2_regions, .is_folder = true },
};

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "from", required_argument, NULL, '<' },
	{ "to", required_argument, NULL, '>' },
	{ "thread", required_argument, NULL, 't' },
	{ "rank", required_argument, NULL, 'r' },
	{ "baseline", required_argument, NULL, 'b' },
	{ "help", no_argument, NULL, 'h' },
	{ "libraries", no_argument, NULL, 'l' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static const char help[] =
	"Usage: lo2s-report [options] TRACE\n"
	"Says where a run's time went. TRACE is a trace's folder or its traces.otf2,\n"
	"or a folder whose subfolders are the traces of a job's ranks.\n\n"
	"  -f, --format FORMAT   text, json, html, folded, perfetto or otf2-regions.\n"
	"                        Default: what the suffix of OUT suggests, or text.\n"
	"  -o, --output OUT      Write to this file; for otf2-regions, to this new folder.\n"
	"      --from S, --to S  Only this part of the run, in seconds from its start.\n"
	"      --thread TID      Only this thread.\n"
	"      --rank N          Only this rank.\n"
	"      --baseline OTHER  Compare with another trace, by function and region.\n"
	"      --libraries       Show the functions of libraries in the text, instead of\n"
	"                        charging their time to the code that calls them.\n"
	"  -h, --help\n"
	"  -V, --version\n";

struct arguments {
	const struct format *format;
	const char *trace, *baseline;
	struct request request;
};

static const struct format *format_named(const char *name)
{
	const char *names[COUNT_OF(formats)];
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
		names[i] = formats[i].name;
	}
	const char *nearest = nearest_name(name, names, COUNT_OF(names));
	if (nearest)
		log_error("there is no format '%s'; did you mean %s?", name, nearest);
	else
		log_error("there is no format '%s'; see --help", name);
	return NULL;
}

static const struct format *format_for(const char *output)
{
	for (size_t i = COUNT_OF(formats); output && i-- > 0;) {
		const char *suffix = formats[i].suffix;
		if (suffix && strlen(output) >= strlen(suffix) &&
		    !strcasecmp(output + strlen(output) - strlen(suffix), suffix))
			return &formats[i];
	}
	return &formats[0];
}

static bool parse_time(const char *option, const char *text, uint64_t *ret)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = { { "", 1e9 }, { "s", 1e9 }, { "ms", 1e6 }, { "us", 1e3 }, { "ns", 1 } };
	char *end;
	double value = strtod(text, &end);
	const char *unit = end + strspn(end, " ");
	for (size_t i = 0; end != text && value >= 0 && i < COUNT_OF(units); i++) {
		double time = value * units[i].nanoseconds;
		if (!strcasecmp(unit, units[i].name) && time <= MAX_SECONDS * 1e9) {
			*ret = (uint64_t)llround(time);
			return true;
		}
	}
	log_error("--%s takes a time from the start, such as 1.5 or 200ms, not '%s'", option, text);
	return false;
}

static bool parse_number(const char *option, const char *text, long least, int *ret)
{
	char *end;
	long value = strtol(text, &end, 10);
	*ret = (int)value;
	if (end != text && !end[strspn(end, " ")] && value >= least && value <= INT32_MAX)
		return true;
	log_error("--%s takes a number from %ld up, not '%s'", option, least, text);
	return false;
}

static void refuse_option(const char *word)
{
	const char *names[COUNT_OF(options) - 1];
	for (size_t i = 0; i < COUNT_OF(names); i++)
		names[i] = options[i].name;
	word += strspn(word, "-");
	AUTO_FREE char *name = xmemdup(word, strcspn(word, "="));
	const char *nearest = nearest_name(name, names, COUNT_OF(names));
	if (nearest)
		log_error("there is no option '%s'; did you mean --%s?", name, nearest);
	else
		log_error("there is no option '%s'; see --help", name);
}

static bool take_option(struct arguments *arguments, int option, const char *word)
{
	struct selection *selection = &arguments->request.selection;
	switch (option) {
	case 'f':
		arguments->format = format_named(optarg);
		return arguments->format != NULL;
	case 'o':
		arguments->request.output_name = strcmp(optarg, "-") ? optarg : NULL;
		return true;
	case 'b':
		arguments->baseline = optarg;
		return true;
	case 'l':
		arguments->request.shows_libraries = true;
		return true;
	case '<':
		return parse_time("from", optarg, &selection->from);
	case '>':
		return parse_time("to", optarg, &selection->to);
	case 't':
		return parse_number("thread", optarg, 1, &selection->tid);
	case 'r':
		return parse_number("rank", optarg, 0, &selection->rank);
	case 'h':
	case 'V':
		fputs(option == 'h' ? help : "lo2s-report " LO2S_VERSION "\n", stdout);
		exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	case ':':
		log_error("%s needs a value; see --help", word);
		return false;
	default:
		refuse_option(optopt ? (char[]){ (char)optopt, '\0' } : word);
		return false;
	}
}

static bool parse(int argc, char **argv, struct arguments *ret)
{
	*ret = (struct arguments){ .request.selection = WHOLE_TRACE };
	for (int option; (option = getopt_long(argc, argv, ":f:o:hV", options, NULL)) >= 0;) {
		if (!take_option(ret, option, argv[optind - 1]))
			return false;
	}
	ret->trace = argv[optind];
	if (!ret->format)
		ret->format = format_for(ret->request.output_name);
	const struct format *format = ret->format;
	if (argc - optind != 1)
		log_error("name one trace: lo2s-report [options] TRACE; see --help");
	else if (ret->request.selection.from >= ret->request.selection.to)
		log_error("--from must lie before --to");
	else if (ret->baseline && !format->compares)
		log_error("%s has no comparison; use --baseline with text, json or html",
			  format->name);
	else if (!ret->request.output_name &&
		 (format->is_folder || (!format->suits_terminal && isatty(STDOUT_FILENO))))
		log_error("say where to write %s, with -o", format->name);
	else
		return true;
	return false;
}

static bool selects_something(const struct trace *trace, const struct selection *selection)
{
	if (selection->from > trace->duration) {
		log_error("--from lies past the end of the trace, which lasts %.6f s",
			  (double)trace->duration / 1e9);
		return false;
	}
	for (uint32_t i = 0; i < trace->locations.count; i++) {
		if (selection_has(selection, trace, i))
			return true;
	}
	log_error("the trace has no such thread or rank; a report without --thread and --rank "
		  "lists them");
	return false;
}

static bool write_format(const struct format *format, const struct request *request)
{
	if (format->write)
		return format->write(request);
	const struct run *run = analyse_request(request, NULL);
	if (run)
		format->print(request->output, run);
	return run != NULL;
}

static bool report_write_error(const char *name)
{
	log_error("cannot write to %s: %m; choose another place with -o",
		  name ? name : "standard output");
	return false;
}

/** @return false, with errno set, if any write has failed. */
static bool close_output(FILE *output)
{
	if (fflush(output) || ferror(output))
		return false;
	return !fclose(output);
}

/** A file is written aside and then moved, so that a failure leaves an earlier report whole. */
static bool write_file(const struct format *format, struct request *request)
{
	const char *name = request->output_name;
	struct stat old;
	bool in_place = !name || (!lstat(name, &old) && !S_ISREG(old.st_mode));
	AUTO_FREE char *aside = in_place ? NULL : xasprintf("%s.%d.part", name, getpid());
	if (aside)
		request->output = fopen(aside, "wxe");
	else
		request->output = name ? fopen(name, "we") : stdout;
	if (!request->output)
		return report_write_error(name);
	bool done = write_format(format, request);
	if (!close_output(request->output))
		done = report_write_error(name);
	if (done && aside && rename(aside, name))
		done = report_write_error(name);
	if (!done && aside)
		unlink(aside);
	return done;
}

/** The caller closes the request's traces. */
static bool answer(const struct arguments *arguments, struct request *request)
{
	request->trace = open_input(arguments->trace);
	if (!request->trace || !correct_foreign_clocks(request->trace) ||
	    !selects_something(request->trace, &request->selection))
		return false;
	if (arguments->baseline) {
		request->baseline = open_input(arguments->baseline);
		if (!request->baseline || !correct_foreign_clocks(request->baseline))
			return false;
	}
	const struct format *format = arguments->format;
	return format->is_folder ? format->write(request) : write_file(format, request);
}

int main(int argc, char **argv)
{
	struct arguments arguments;
	if (!parse(argc, argv, &arguments))
		return EXIT_USAGE;
	bool done = answer(&arguments, &arguments.request);
	trace_close(arguments.request.baseline);
	trace_close(arguments.request.trace);
	remove_merged_inputs();
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
