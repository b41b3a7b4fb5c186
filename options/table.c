#include "options/table.h"

#define MAX_PAGES (1 << 18)
/* A perf record's size has 16 bits. */
#define MAX_STACK_BYTES 65528

struct options run_options;
struct perf_settings perf_settings;
struct counters_settings counters_settings;
struct system_counters_settings system_counters_settings;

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

static const struct keyword unwinders[] = { { "dwarf", false }, { "fp", true }, { 0 } };

static uint64_t to_power_of_two(uint64_t number)
{
	uint64_t power = 1;
	while (power < number)
		power *= 2;
	return power;
}

static uint64_t to_whole_words(uint64_t bytes)
{
	return align_up(bytes, sizeof(uint64_t));
}

/* clang-format off */
static const struct option_row rows[] = {
	{ .section = "General",
	  .name = "help", .letter = 'h', .type = OPTION_QUESTION, .action = ACTION_HELP,
	  .help = "Print this text." },
	{ .name = "version", .letter = 'V', .type = OPTION_QUESTION, .action = ACTION_VERSION,
	  .help = "Print the version and the features built in." },
	{ .name = "check", .type = OPTION_ACTION, .action = ACTION_CHECK,
	  .help = "Say what this machine and user can record, and what unlocks the rest." },
	{ .name = "list-events", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the events that this user can open." },
	{ .name = "list-tracepoints", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the names that -t takes." },
	{ .name = "list-knobs", .type = OPTION_ACTION, .action = ACTION_LIST,
	  .help = "Print the knobs that -x takes." },
	{ .name = "dump-config", .type = OPTION_ACTION, .action = ACTION_DUMP_CONFIG,
	  .help = "Print the settings in force as JSON, and run nothing." },
	{ .name = "quiet", .letter = 'q', OPTION(SWITCH, run_options.quiet),
	  .alternative = "verbose",
	  .help = "Print only errors and warnings." },
	{ .name = "verbose", .letter = 'v', OPTION(COUNTER, run_options.verbosity), .max = 9,
	  .alternative = "quiet",
	  .help = "Print more. Repeats, and wins over -q." },

	{ .section = "Output",
	  .name = "output-trace", .letter = 'o', OPTION(STRING, run_options.output_trace),
	  .value_name = "DIR",
	  .help = "The trace's folder. Expands {DATE}, {HOSTNAME}, {ENV=VAR}, {PID} and {RANK}. "
		  "A taken name gets a numeric suffix. Default: lo2s_trace_{DATE}, plus _r{RANK} "
		  "under an MPI launcher." },
	{ .name = "output-link", OPTION(STRING, run_options.output_link), .value_name = "PATH",
	  .help = "Point this symbolic link at the newest trace." },
	{ .name = "convert", OPTION(SWITCH, run_options.convert), .initial = "on", .shows_no = true,
	  .help = "Write OTF2 at the end. Without it, only the spool is left, for --recover." },
	{ .name = "recover", .type = OPTION_ACTION, .action = ACTION_RECOVER,
	  .help = "Finish the unconverted or interrupted traces in the folders that follow." },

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
	{ .name = "posix-io", OPTION(SWITCH, run_options.posix_io), .initial = "on",
	  .shows_no = true,
	  .help = "File I/O." },
	{ .name = "kernel-metric", OPTION(LIST, run_options.kernel_metrics), .value_name = "NAME",
	  .help = "Record this for each thread: count, busy_time, total_time, idle_time, "
		  "context_switch, accumulator_sock_send, accumulator_sock_recv, bandwidth or "
		  "tcpbandwidth. Repeatable. Also read from TAU's MUSE variables." },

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
	{ .name = "kernel", OPTION(CHOICE, perf_settings.kernel), .shows_no = true,
	  .help = "Samples in the kernel. Default: on where permitted." },
	{ .name = "dwarf", OPTION(KEYWORD, run_options.dwarf), .value_name = "none|local|full",
	  .keywords = dwarf_levels,
	  .help = "Where source lines and inlined frames come from: nowhere; the binaries and "
		  "local debug files; or also the servers in DEBUGINFOD_URLS. Default: local, and "
		  "for --recover what the run had." },
	{ .name = "disassemble", OPTION(CHOICE, run_options.disassemble), .shows_no = true,
	  .help = "The instruction at each sampled address. Default: on where built in." },
	{ .name = "python", OPTION(SWITCH, run_options.python), .shows_no = true,
	  .help = "Have Python 3.12 and later name its functions, by PYTHONPERFSUPPORT=1. That "
		  "slows the interpreter. Default: off." },

	{ .section = "Accelerators",
	  .name = "accel", OPTION(KEYWORDS, run_options.accelerators),
	  .value_name = "nvidia|amd|nec|openmp", .keywords = accelerator_names,
	  .help = "Record what these devices do: NVIDIA's or AMD's GPUs, NEC's vector engines, or "
		  "the targets of OpenMP offload. Repeatable." },
	{ .name = "nec-readout-interval", OPTION(DURATION, run_options.nec_interval_ns),
	  .value_name = "US", .min = 1, .initial = "1000",
	  .help = "Sample each task of a vector engine this often." },
	{ .name = "nec-check-interval", OPTION(DURATION, run_options.nec_check_interval_ns),
	  .value_name = "MS", .min = 1, .initial = "100",
	  .help = "Look for new tasks this often." },

	{ .section = "Counters",
	  .name = "metric-event", .letter = 'E', OPTION(LIST, counters_settings.events),
	  .value_name = "EVENT",
	  .help = "Count this event for each thread. The kernel reads all these as one group." },
	{ .name = "userspace-metric-event", OPTION(LIST, counters_settings.polled_events),
	  .value_name = "EVENT",
	  .help = "The same for an event that cannot join the group. The writer polls it." },
	{ .name = "standard-metrics", OPTION(SWITCH, counters_settings.standard),
	  .help = "Add a default set of events to the group, as far as the machine has them." },
	{ .name = "metric-frequency", OPTION(NUMBER, counters_settings.frequency),
	  .value_name = "HZ", .min = 1, .max = 10000, .alternative = "metric-leader",
	  .excludes_alternative = true,
	  .help = "Read the group this often in a second of CPU time. Default: 10." },
	{ .name = "metric-leader", OPTION(STRING, counters_settings.leader), .value_name = "EVENT",
	  .alternative = "metric-frequency", .excludes_alternative = true,
	  .help = "Let this event trigger the readings instead. Needs --metric-count." },
	{ .name = "metric-count", OPTION(NUMBER, counters_settings.count), .value_name = "N",
	  .min = 1, .max = INT64_MAX,
	  .help = "Read the group every N events of the leader." },

	{ .section = "System mode",
	  .name = "all-cpus", .letter = 'a', OPTION(SWITCH, run_options.all_cpus),
	  .help = "Record who runs on each CPU, until the program ends or, without one, until "
		  "SIGINT." },
	{ .name = "all-cpus-sampling", .letter = 'A', OPTION(SWITCH, run_options.all_cpus_sampling),
	  .help = "The same, with samples." },
	{ .name = "cgroup", OPTION(STRING, run_options.cgroup), .value_name = "NAME",
	  .help = "Record on the CPUs only the tasks of this cgroup. Implies -a." },

	{ .section = "Kernel events",
	  .name = "tracepoint", .letter = 't', OPTION(LIST, run_options.tracepoints),
	  .value_name = "GROUP:NAME",
	  .help = "Record this tracepoint's integer fields: in the program, or with -a on the "
		  "node. Repeatable." },
	{ .name = "tracepoint-read-interval", OPTION(DURATION, run_options.tracepoint_interval_ns),
	  .value_name = "MS",
	  .help = "Read the tracepoints' buffers at least this often. Default: as -i." },
	{ .name = "syscall", .letter = 's', OPTION(LIST, run_options.syscalls),
	  .value_name = "NAME|NUMBER|all",
	  .help = "Record this system call as a region. Repeatable." },
	{ .name = "block-io", OPTION(SWITCH, run_options.block_io),
	  .help = "Record the requests of the node's block devices." },
	{ .name = "block-io-cache-size", OPTION(NUMBER, run_options.block_io_cache_size),
	  .value_name = "N", .min = 1, .max = 1 << 23,
	  .help = "Buffer at least so many block events for each CPU. Default: as -m allows." },
	{ .name = "block-io-read-interval", OPTION(DURATION, run_options.block_io_interval_ns),
	  .value_name = "MS",
	  .help = "Read the block events at least this often. Default: as -i." },

	{ .section = "System counters",
	  .name = "system-event", OPTION(LIST, system_counters_settings.events),
	  .value_name = "EVENT",
	  .help = "Count this event on every CPU. Repeatable." },
	{ .name = "system-config", OPTION(STRING, system_counters_settings.config),
	  .value_name = "FILE",
	  .help = "Take events and the schema from the JSON file of LDMS's syspapi sampler." },
	{ .name = "system-ldms-config", OPTION(STRING, system_counters_settings.ldms_config),
	  .value_name = "FILE",
	  .help = "Take all these settings from that sampler's lines in an ldmsd file." },
	{ .name = "system-interval", OPTION(DURATION, system_counters_settings.interval_ns),
	  .value_name = "US", .min = 1, .initial = "1000000",
	  .help = "Read them at the multiples of this time on the wall clock." },
	{ .name = "system-offset", OPTION(DURATION, system_counters_settings.offset_ns),
	  .value_name = "US", .is_signed = true,
	  .help = "Read them so much later, or earlier if negative." },
	{ .name = "system-cumulative", OPTION(SWITCH, system_counters_settings.cumulative),
	  .help = "Record totals in place of differences." },
	{ .name = "system-auto-pause", OPTION(SWITCH, system_counters_settings.auto_pause),
	  .initial = "on", .shows_no = true,
	  .help = "Release them while another run on this node counts hardware events for its "
		  "threads." },
	{ .name = "system-producer", OPTION(STRING, system_counters_settings.producer),
	  .value_name = "NAME",
	  .help = "A label stored with them. Default: the host's name." },
	{ .name = "system-instance", OPTION(STRING, system_counters_settings.instance),
	  .value_name = "NAME",
	  .help = "Another label. Default: HOST/syspapi." },
	{ .name = "system-schema", OPTION(STRING, system_counters_settings.schema),
	  .value_name = "NAME",
	  .help = "Another label. Default: syspapi_sampler." },
	{ .name = "system-component-id", OPTION(NUMBER, system_counters_settings.component_id),
	  .value_name = "N", .max = UINT64_MAX, .initial = "0",
	  .help = "Another label." },

	{ .section = "Energy and sensors",
	  .name = "x86-energy", .letter = 'X', OPTION(SWITCH, run_options.energy),
	  .help = "The energy counters of the processors and their memory." },
	{ .name = "sensors", .letter = 'S', OPTION(SWITCH, run_options.sensors),
	  .help = "Every input that lm-sensors knows." },
	{ .name = "sensors-read-interval", OPTION(DURATION, run_options.sensors_interval_ns),
	  .value_name = "MS",
	  .help = "Read the sensors this often. Default: as -i." },
	{ .name = "x86-adapt-knob", .letter = 'x', OPTION(LIST, run_options.knobs),
	  .value_name = "KNOB[#MODE]",
	  .help = "Read this knob of x86_adapt. MODE is point (the default), last or accumulated. "
		  "Repeatable." },

	{ .section = "Metric plugins",
	  .name = "metric-plugins", OPTION(LIST, run_options.plugins), .value_name = "A,B",
	  .help = "Run these Score-P metric plugins. LO2S_METRIC_A or SCOREP_METRIC_A lists the "
		  "events of A." },
	{ .name = "metric-plugins-timeout", OPTION(DURATION, run_options.plugins_timeout_ns),
	  .value_name = "S", .min = 1, .initial = "10",
	  .help = "End a plugin that takes longer for one call." },

	{ .section = "Buffers and clock",
	  .name = "mmap-pages", .letter = 'm', OPTION(NUMBER, run_options.mmap_pages),
	  .value_name = "N", .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages in each perf buffer, rounded up to a power of two. Default: chosen to fit "
		  "the locked-memory limit." },
	{ .name = "ringbuf-size", OPTION(NUMBER, run_options.ringbuf_pages), .value_name = "PAGES",
	  .initial = "256", .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages in each thread's ring of events, rounded up to a power of two." },
	{ .name = "readout-interval", .letter = 'i',
	  OPTION(DURATION, run_options.readout_interval_ns), .value_name = "MS", .min = 1,
	  .initial = "100",
	  .help = "Read polled sources this often." },
	{ .name = "userspace-readout-interval",
	  OPTION(DURATION, run_options.userspace_readout_interval_ns), .value_name = "MS",
	  .help = "The same for --userspace-metric-event alone." },
	{ .name = "perf-readout-interval", .letter = 'I',
	  OPTION(DURATION, run_options.perf_readout_interval_ns), .value_name = "MS",
	  .help = "Read the perf buffers at least this often. Default: as they fill, and once a "
		  "second." },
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
};
/* clang-format on */

const struct option_table option_table = { rows, COUNT_OF(rows) };
