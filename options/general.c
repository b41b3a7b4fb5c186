/* The options that belong to no collector. */
#include "options/table.h"

#define MAX_PAGES (1 << 18)

struct options run_options;

/* The clocks that perf can stamp its records with. */
static const struct keyword clocks[] = {
	{ "monotonic-raw", CLOCK_MONOTONIC_RAW },
	{ "monotonic", CLOCK_MONOTONIC },
	{ "boottime", CLOCK_BOOTTIME },
	{ "realtime", CLOCK_REALTIME },
	{ "tai", CLOCK_TAI },
	{ "pebs", CLOCK_FOR_PEBS },
	{ 0 },
};

static const struct keyword dwarf_levels[] = {
	{ "none", DWARF_NONE },
	{ "local", DWARF_LOCAL },
	{ "full", DWARF_FULL },
	{ 0 },
};

static const struct keyword details[] = {
	{ "auto", false },
	{ "full", true },
	{ 0 },
};

static uint64_t to_power_of_two(uint64_t number)
{
	uint64_t power = 1;
	while (power < number)
		power *= 2;
	return power;
}

/* clang-format off */
const struct option_row leading_options[] = {
	{ .section = "General",
	  .name = "help", .letter = 'h', .type = OPTION_QUESTION, .action = ACTION_HELP,
	  .help = "Print this text." },
	{ .name = "version", .letter = 'V', .type = OPTION_QUESTION, .action = ACTION_VERSION,
	  .help = "Print the version and the features built in." },
	{ .name = "check", .type = OPTION_ACTION, .action = ACTION_CHECK,
	  .help = "Say what this machine and user can record, and what unlocks the rest." },

	{ .section = "Output",
	  .name = "output-trace", .letter = 'o', OPTION(STRING, run_options.output_trace),
	  .value_name = "DIR",
	  .help = "The trace's folder. Expands {DATE}, {HOSTNAME}, {ENV=VAR}, {PID} and {RANK}. "
		  "A taken name gets a numeric suffix. Default: lo2s_trace_{DATE}, plus _r{RANK} "
		  "where an MPI launcher starts lo2s-run." },
	{ .name = "output-link", OPTION(STRING, run_options.output_link), .value_name = "PATH",
	  .help = "Point this symbolic link at the newest trace." },
	{ .name = "detail", OPTION(KEYWORD, run_options.full_detail), .value_name = "auto|full",
	  .keywords = details, .initial = "auto",
	  .help = "With auto, a long run keeps its frequent short events as exact totals, and ever "
		  "fewer samples. With full, it keeps every event." },
	{ .name = "max-size", OPTION(SIZE, run_options.max_size), .value_name = "SIZE",
	  .min = 8 * MIB,
	  .help = "Never let the trace's folder grow past this, such as 500M or 2G." },
	{ .name = "convert", OPTION(SWITCH, run_options.convert), .initial = "on", .shows_no = true,
	  .help = "Write OTF2 at the end. Without it, only the spool is left, for --recover." },
	{ .name = "recover", .type = OPTION_ACTION, .action = ACTION_RECOVER,
	  .help = "Finish the unconverted or interrupted traces in the folders that follow. "
		  "A job's ranks are merged too." },

	{ .section = "What to record",
	  .name = "pid", .letter = 'p', OPTION(NUMBER, run_options.pid), .value_name = "PID",
	  .min = 1, .max = INT32_MAX,
	  .help = "Attach to a running process, until it ends or SIGINT arrives." },
	{ .name = "drop-root", .letter = 'u', OPTION(SWITCH, run_options.drop_root),
	  .alternative = "as-user",
	  .help = "Run the program as the user who called sudo." },
	{ .name = "as-user", .letter = 'U', OPTION(STRING, run_options.as_user),
	  .value_name = "NAME", .alternative = "drop-root",
	  .help = "Run the program as this user. Wins over -u." },
	{ .name = "wait-children", OPTION(SWITCH, run_options.wait_children),
	  .help = "Record until the last descendant ends, not just the first process." },
	{ .name = "delay", OPTION(DURATION, run_options.delay_ns), .value_name = "S",
	  .help = "Start to record after this many seconds." },
	{ .name = "duration", OPTION(DURATION, run_options.duration_ns), .value_name = "S",
	  .min = 1,
	  .help = "Record for this many seconds. The program runs on." },
	{ .name = "ranks", OPTION(STRING, run_options.ranks), .value_name = "LIST",
	  .help = "Record only these MPI ranks, such as 0,4-7. The others run untouched." },
	{ .name = "start-paused", OPTION(SWITCH, run_options.start_paused),
	  .help = "Record a process only once it calls lo2s_resume or omp_control_tool." },
	{ .name = "process-recording", OPTION(CHOICE, run_options.scheduling), .shows_no = true,
	  .help = "Scheduling: each thread's CPU, and its time off it. Default: on." },
	{ .name = "openmp", OPTION(SWITCH, run_options.openmp), .initial = "on", .shows_no = true,
	  .help = "OpenMP constructs." },
	{ .name = "mpi", OPTION(SWITCH, run_options.mpi), .initial = "on", .shows_no = true,
	  .help = "MPI calls and messages." },
	{ .name = "posix-io", OPTION(SWITCH, run_options.posix_io), .initial = "on",
	  .shows_no = true,
	  .help = "File I/O." },
	{ .name = "kernel-metric", OPTION(LIST, run_options.kernel_metrics), .value_name = "NAME",
	  .help = "Record this for each thread: count, busy_time, total_time, idle_time, "
		  "context_switch, accumulator_sock_send, accumulator_sock_recv, bandwidth or "
		  "tcpbandwidth. Repeatable. Also read from TAU's MUSE variables." },
	{ 0 },
};

const struct option_row trailing_options[] = {
	{ .section = "General",
	  .name = "dump-config", .type = OPTION_ACTION, .action = ACTION_DUMP_CONFIG,
	  .help = "Print the settings in force as JSON, and run nothing." },
	{ .name = "quiet", .letter = 'q', OPTION(SWITCH, run_options.quiet),
	  .alternative = "verbose",
	  .help = "Print only errors and warnings." },
	{ .name = "verbose", .letter = 'v', OPTION(COUNTER, run_options.verbosity), .max = 9,
	  .alternative = "quiet",
	  .help = "Print more. Repeats, and wins over -q." },

	{ .section = "Sampling",
	  .name = "dwarf", OPTION(KEYWORD, run_options.dwarf), .value_name = "none|local|full",
	  .keywords = dwarf_levels,
	  .help = "Where source lines and inlined frames come from: nowhere; the binaries and "
		  "local debug files; or also the servers in DEBUGINFOD_URLS. Default: local, and "
		  "for --recover what the run had." },
	{ .name = "disassemble", OPTION(CHOICE, run_options.disassemble), .shows_no = true,
	  .help = "The instruction at each sampled address. Default: on where built in." },
	{ .name = "python", OPTION(SWITCH, run_options.python), .shows_no = true,
	  .help = "Have Python 3.12 and later name its functions, by PYTHONPERFSUPPORT=1. That "
		  "slows the interpreter. Default: off." },

	{ .section = "Buffers and clock",
	  .name = "mmap-pages", .letter = 'm', OPTION(NUMBER, run_options.mmap_pages),
	  .value_name = "N", .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages in each perf buffer, rounded up to a power of two. Default: chosen to fit "
		  "the locked-memory limit." },
	{ .name = "ringbuf-size", OPTION(NUMBER, run_options.ringbuf_pages), .value_name = "PAGES",
	  .initial = "256", .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages of 4 KiB in each thread's ring of events, rounded up to a power of two." },
	{ .name = "readout-interval", .letter = 'i',
	  OPTION(DURATION, run_options.readout_interval_ns), .value_name = "MS", .min = 1,
	  .initial = "100",
	  .help = "Read polled sources this often." },
	{ .name = "userspace-readout-interval",
	  OPTION(DURATION, run_options.userspace_readout_interval_ns), .value_name = "MS",
	  .help = "The same for --userspace-metric-event alone." },
	{ .name = "perf-readout-interval", .letter = 'I',
	  OPTION(DURATION, run_options.perf_readout_interval_ns), .value_name = "MS",
	  .help = "Read the perf buffers at least this often. Default: as they fill, and every "
		  "0.75 s." },
	{ .name = "ringbuf-read-interval", OPTION(DURATION, run_options.ringbuf_read_interval_ns),
	  .value_name = "MS",
	  .help = "The same for the event rings." },
	{ .name = "posix-io-read-interval", OPTION(DURATION, run_options.ringbuf_read_interval_ns),
	  .value_name = "MS",
	  .help = "Another name for --ringbuf-read-interval." },
	{ .name = "clockid", .letter = 'k', OPTION(KEYWORD, run_options.clock_choice),
	  .value_name = "NAME", .keywords = clocks, .initial = "monotonic-raw",
	  .help = "The clock of all timestamps." },
	{ .name = "list-clockids", .type = OPTION_QUESTION, .keywords = clocks,
	  .help = "Print the names that -k takes." },

	{ .section = "Accepted, but not needed",
	  .name = "socket", OPTION(STRING, run_options.socket), .value_name = "PATH",
	  .unneeded = "each run makes its own socket" },
	{ .name = "ld-library-path", OPTION(STRING, run_options.ld_library_path),
	  .value_name = "PATH",
	  .unneeded = "the library is found beside the command" },
	{ .name = "no-ip", OPTION(SWITCH, run_options.no_ip),
	  .unneeded = "addresses are resolved after the run" },
	{ 0 },
};
