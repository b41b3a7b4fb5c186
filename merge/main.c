/* lo2s-merge: its command line, and the order of its steps. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>

#include "base/folders.h"
#include "base/log.h"
#include "merge/merge.h"
#include "merge/workers.h"
#include "otf2/files.h"

#define EXIT_USAGE 2

static const char help[] =
	"Usage: lo2s-merge -o OUT TRACE...\n"
	"Joins traces of lo2s, such as those of a job's ranks, into one with a common clock.\n"
	"A TRACE may also be a folder whose subfolders are traces.\n"
	"Under mpirun or srun, the processes divide the traces among them.\n"
	"\n"
	"  -o, --output OUT  The folder to create for the merged trace.\n"
	"      --serial      Merge in this process alone, even under mpirun or srun.\n"
	"  -q, --quiet       Print only errors and warnings.\n"
	"  -h, --help        Print this text.\n"
	"  -V, --version     Print the version.\n";

/** What a launcher says. A batch script has SLURM_PROCID, but belongs to no step. */
static struct workers launched_workers(void)
{
	static const char *const variables[][2] = {
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "PMI_RANK", "PMI_SIZE" },
		{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
	};
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *rank = getenv(variables[i][0]), *size = getenv(variables[i][1]);
		if (rank && size)
			return (struct workers){ strtoul(rank, NULL, 10), strtoul(size, NULL, 10) };
	}
	return (struct workers){ 0, 1 };
}

static bool all_succeeded(bool succeeded)
{
	return !workers_maximum(!succeeded);
}

static int by_rank(const void *left, const void *right)
{
	const struct input *a = left, *b = right;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

static bool plan(struct merge *merge)
{
	array_for_each (input, &merge->inputs) {
		if (!input_inspect(input))
			return false;
	}
	struct input *inputs = merge->inputs.items;
	array_for_each (input, &merge->inputs) {
		const char *host = input_property(input, PROPERTY_HOST);
		const char *first = input_property(inputs, PROPERTY_HOST);
		merge->has_several_hosts |= !host || !first || strcmp(host, first);
	}
	if (merge->inputs.count > 1)
		qsort(inputs, merge->inputs.count, sizeof(*inputs), by_rank);
	array_for_each (input, &merge->inputs) {
		if (!unify(merge, input))
			return false;
	}
	for (size_t i = 1; i < merge->inputs.count; i++) {
		if (inputs[i].rank == UNRANKED || inputs[i].rank != inputs[i - 1].rank)
			continue;
		log_warning("'%s' and '%s' are both rank %" PRIu64 "; are they of different jobs?",
			    inputs[i - 1].name, inputs[i].name, inputs[i].rank);
		break;
	}
	if (!pair_events(merge))
		return false;
	array_for_each (input, &merge->inputs) {
		struct clock_cursor cursor = { 0 };
		merge->start = min_u64(merge->start, merged_time(input, &cursor, input->start));
		merge->end = max_u64(merge->end, merged_time(input, &cursor, input->end));
	}
	return true;
}

#define SEND(array)                                                                                \
	((array)->items =                                                                          \
		 workers_send(rank, (array)->items, &(array)->count, sizeof(*(array)->items)))

/* Only the leader reads definitions, so a file system sees each file opened by one node. */
static void divide(struct merge *merge, struct workers workers)
{
	for (size_t i = 0; i < merge->inputs.count; i++) {
		struct input *input = &merge->inputs.items[i];
		size_t rank = i % workers.count;
		if (workers.rank && workers.rank != rank)
			continue;
		SEND(&input->anchor);
		SEND(&input->alignment);
		SEND(&input->correction);
		SEND(&input->unpaired);
		SEND(&input->mpi_references);
		SEND(&input->locations);
		for (size_t kind = 0; kind < KINDS; kind++)
			SEND(&input->maps[kind]);
		if (workers.rank)
			input->name = input->anchor.items;
	}
	merge->has_cut_call_paths = workers_maximum(merge->has_cut_call_paths);
	for (size_t rank = 1; merge->has_cut_call_paths && rank < workers.count; rank++) {
		if (!workers.rank || workers.rank == rank)
			SEND(&merge->tree);
	}
}

static bool write_archive(const struct merge *merge, struct workers workers, const char *output)
{
	AUTO_FREE char *staging = xasprintf("%s/" MERGE_STAGING_NAME, output);
	struct archive archive;
	archive_open_together(&archive, staging, workers_maximum(largest_definition(merge)),
			      workers_set_collectives);
	bool usable = true;
	for (size_t i = workers.rank;
	     i < merge->inputs.count && usable && !archive_failed(&archive); i += workers.count)
		usable = copy_events(merge, &merge->inputs.items[i], &archive);
	if (!workers.rank && usable && !archive_failed(&archive)) {
		write_properties(merge, archive.otf2);
		write_definitions(merge, &archive);
	}
	/* Closing is collective, so either all do it or none. */
	bool failed_here = archive_failed(&archive);
	bool complete = all_succeeded(usable && !failed_here);
	if (!complete)
		archive_fail(&archive, OTF2_ERROR_INTERRUPTED_BY_CALLBACK);
	bool closed = archive_close(&archive);
	if (usable && (failed_here || (complete && !closed)))
		log_error("cannot write '%s' (%s); choose a folder with room for all the traces",
			  output, OTF2_Error_GetDescription(archive.error));
	return all_succeeded(closed);
}

static bool run(struct merge *merge, struct workers workers, const char *output)
{
	AUTO_CLOSE int claim = workers.rank ? -1 : folder_claim(output);
	bool created = claim >= 0;
	bool is_leader = !workers.rank;
	bool done = created || !is_leader;
	if (created)
		done = plan(merge);
	done = all_succeeded(done);
	if (done) {
		divide(merge, workers);
		done = write_archive(merge, workers, output);
	}
	if (done && is_leader)
		done = folder_publish(output);
	if (created && !done)
		remove_tree(output);
	if (created && done)
		log_info("merged %zu trace%s into '%s'", merge->inputs.count,
			 merge->inputs.count == 1 ? "" : "s", output);
	/* A launcher ends all processes as soon as one has failed. */
	return all_succeeded(done);
}

struct request {
	const char *output;
	char **traces; /**< Ends with NULL. */
	bool is_serial;
};

/** Exits if there is nothing to merge. */
static struct request parse_options(int count, char **arguments)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' }, { "serial", no_argument, NULL, 's' },
		{ "quiet", no_argument, NULL, 'q' },	    { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },	    { 0 },
	};
	struct request request = { 0 };
	for (int option; (option = getopt_long(count, arguments, ":o:qhV", options, NULL)) >= 0;) {
		if (option == 'o') {
			request.output = optarg;
		} else if (option == 's') {
			request.is_serial = true;
		} else if (option == 'q') {
			log_set_level(LOG_QUIET);
		} else if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? help : "lo2s-merge " LO2S_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		} else {
			log_error("'%s' %s; see lo2s-merge --help", arguments[optind - 1],
				  option == ':' ? "needs a value" : "is not an option");
			exit(EXIT_USAGE);
		}
	}
	if (!request.output || optind == count) {
		log_error("name a new folder and the traces: lo2s-merge -o OUT TRACE...");
		exit(EXIT_USAGE);
	}
	request.traces = arguments + optind;
	return request;
}

static void add_input(struct merge *merge, const char *name)
{
	struct input input = { .name = name, .position = merge->inputs.count };
	array_append(&merge->inputs, input);
}

static bool add_inputs(struct merge *merge, const char *path)
{
	/* The names last until the program exits. */
	static string_list names;
	AUTO_STRINGS string_list ranks = { 0 };
	if (!find_rank_traces(path, &ranks))
		return false;
	if (!ranks.count)
		add_input(merge, path);
	array_for_each (rank, &ranks) {
		array_append(&names, xstrdup(*rank));
		add_input(merge, names.items[names.count - 1]);
	}
	return true;
}

/** Only the leader looks into folders. The others learn their inputs' names in divide(). */
static bool gather_inputs(struct merge *merge, struct workers workers, char *const *paths)
{
	bool is_usable = true;
	for (; !workers.rank && is_usable && *paths; paths++)
		is_usable = add_inputs(merge, *paths);
	for (uint64_t count = workers_maximum(merge->inputs.count); merge->inputs.count < count;)
		add_input(merge, NULL);
	return all_succeeded(is_usable);
}

int main(int count, char **arguments)
{
	struct request request = parse_options(count, arguments);
	signal(SIGXFSZ, SIG_IGN);
	struct workers launched = request.is_serial ? (struct workers){ 0, 1 } : launched_workers();
	struct workers workers = workers_start(arguments, launched.count > 1);
	bool is_spare = workers.count == 1 && launched.rank;
	if (workers.count == 1 && launched.count > 1 && !is_spare)
		log_warning("one process merges alone; build lo2s with this launcher's MPI to "
			    "divide the work");
	/* It lasts until the program exits. */
	static struct merge merge = { .start = UINT64_MAX };
	bool done = is_spare || (gather_inputs(&merge, workers, request.traces) &&
				 run(&merge, workers, request.output));
	workers_stop();
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
