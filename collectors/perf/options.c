#include "collectors/perf/options.h"

struct perf_settings perf_settings;

/* A perf record's size has 16 bits. */
#define MAX_STACK_BYTES 65528

static const struct keyword unwinders[] = { { "dwarf", false }, { "fp", true }, { 0 } };

static uint64_t to_whole_words(uint64_t bytes)
{
	return align_up(bytes, sizeof(uint64_t));
}

/* clang-format off */
const struct option_row perf_options[] = {
	{ .section = "General",
	  .name = "list-events", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the events that this user can open." },

	{ .section = "Sampling",
	  .name = "instruction-sampling", OPTION(CHOICE, perf_settings.sampling), .shows_no = true,
	  .help = "Take samples. Default: on, except under -a." },
	{ .name = "event", .letter = 'e', OPTION(STRING, perf_settings.event),
	  .value_name = "EVENT",
	  .help = "What triggers a sample. Default: cpu-clock. The report gives times for a clock, "
		  "and counts for any other event." },
	{ .name = "count", .letter = 'c', OPTION(NUMBER, perf_settings.count), .value_name = "N",
	  .min = 1, .max = INT64_MAX, .alternative = "frequency", .excludes_alternative = true,
	  .help = "Take a sample every N events. A clock counts nanoseconds. Default: 1003001 for "
		  "a clock, and otherwise 11010113." },
	{ .name = "frequency", .letter = 'F', OPTION(NUMBER, perf_settings.frequency),
	  .value_name = "HZ", .min = 1, .max = 1000000, .alternative = "count",
	  .excludes_alternative = true,
	  .help = "Take this many samples in a second of CPU time." },
	{ .name = "call-graph", .letter = 'g', OPTION(SWITCH, perf_settings.call_graph),
	  .initial = "on", .shows_no = true,
	  .help = "Record each sample's call stack. Needs no frame pointers." },
	{ .name = "unwind", OPTION(KEYWORD, perf_settings.frame_pointers), .value_name = "dwarf|fp",
	  .keywords = unwinders, .initial = "dwarf",
	  .help = "Find callers in a copy of the stack, or by frame pointers, which is cheaper but "
		  "needs -fno-omit-frame-pointer." },
	{ .name = "stack-bytes", OPTION(NUMBER, perf_settings.stack_bytes), .value_name = "N",
	  .initial = "65528", .min = 1, .max = MAX_STACK_BYTES, .round = to_whole_words,
	  .help = "How much of the stack a sample copies." },
	{ .name = "blocked-stacks", OPTION(SWITCH, perf_settings.blocked_stacks), .initial = "on",
	  .shows_no = true,
	  .help = "Record where blocked threads wait, and for what. Needs samples with call stacks, "
		  "and scheduling." },
	{ .name = "kernel", OPTION(CHOICE, perf_settings.kernel), .shows_no = true,
	  .help = "Samples in the kernel, and of frequent page faults. Default: on where "
		  "permitted." },
	{ 0 },
};
