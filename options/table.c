#include "options/table.h"

#define FIELD(kind, member)                                                                        \
	.type = OPTION_##kind, .offset = offsetof(struct options, member),                         \
	.size = sizeof(__typeof__(((struct options *)NULL)->member))

/* A perf record's size has 16 bits. */
#define MAX_STACK_BYTES 65528
#define MAX_PAGES (1 << 18)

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

static const struct keyword accelerators[] = {
	{ "nvidia", ACCELERATOR_NVIDIA },
	{ "amd", ACCELERATOR_AMD },
	{ "nec", ACCELERATOR_NEC },
	{ "openmp", ACCELERATOR_OPENMP },
	{ 0 },
};

static void print_clocks(void)
{
	for (const struct keyword *clock = clocks; clock->name; clock++)
		puts(clock->name);
}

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
	  .name = "help", .letter = 'h', .type = OPTION_QUESTION, .answer = print_help,
	  .help = "Print this text." },
	{ .name = "version", .letter = 'V', .type = OPTION_QUESTION, .answer = print_version,
	  .help = "Print the version and the features built in." },
	{ .name = "check", FIELD(ACTION, action), .action = ACTION_CHECK,
	  .help = "Say what this machine and user can record, and what unlocks the rest." },
	{ .name = "list-events", FIELD(ACTION, action), .action = ACTION_LIST_EVENTS,
	  .help = "Print the events that this user can open." },
	{ .name = "list-knobs", FIELD(ACTION, action), .action = ACTION_LIST_KNOBS,
	  .help = "Print the knobs that -x takes." },
	{ .name = "list-tracepoints", FIELD(ACTION, action), .action = ACTION_LIST_TRACEPOINTS,
	  .help = "Print the names that -t takes." },
	{ .name = "dump-config", FIELD(ACTION, action), .action = ACTION_DUMP_CONFIG,
	  .help = "Print the settings in force as JSON, and run nothing." },
	{ .name = "quiet", .letter = 'q', FIELD(SWITCH, quiet), .rival = "verbose",
	  .help = "Print only errors and warnings." },
	{ .name = "verbose", .letter = 'v', FIELD(COUNTER, verbosity), .max = 9, .rival = "quiet",
	  .help = "Print more. Repeats, and wins over -q." },

	{ .section = "Output",
	  .name = "output-trace", .letter = 'o', FIELD(STRING, output_trace), .value_name = "DIR",
	  .help = "The trace's folder. Expands {DATE}, {HOSTNAME}, {ENV=VAR}, {PID} and {RANK}. "
		  "A taken name gets a numeric suffix. Default: lo2s_trace_{DATE}, plus _r{RANK} "
		  "under an MPI launcher." },
	{ .name = "output-link", FIELD(STRING, output_link), .value_name = "PATH",
	  .help = "Point this symbolic link at the newest trace." },
	{ .name = "convert", FIELD(SWITCH, convert), .initial = "on", .shows_no = true,
	  .help = "Write OTF2 at the end. Without it, only the spool is left, for --recover." },
	{ .name = "recover", FIELD(ACTION, action), .action = ACTION_RECOVER,
	  .help = "Finish the unconverted or interrupted traces in the folders that follow." },

	{ .section = "What to record",
	  .name = "pid", .letter = 'p', FIELD(NUMBER, pid), .value_name = "PID",
	  .min = 1, .max = INT32_MAX,
	  .help = "Attach to a running process, until it ends or SIGINT arrives." },
	{ .name = "drop-root", .letter = 'u', FIELD(SWITCH, drop_root), .rival = "as-user",
	  .help = "Run the program as the user who called sudo." },
	{ .name = "as-user", .letter = 'U', FIELD(STRING, as_user), .value_name = "NAME",
	  .rival = "drop-root",
	  .help = "Run the program as this user. Wins over -u." },
	{ .name = "wait-children", FIELD(SWITCH, wait_children),
	  .help = "Record until the last descendant ends, not just the first process." },
	{ .name = "delay", FIELD(DURATION, delay_ns), .value_name = "S", .unit_ns = NS_PER_S,
	  .help = "Start to record after this many seconds." },
	{ .name = "duration", FIELD(DURATION, duration_ns), .value_name = "S", .unit_ns = NS_PER_S,
	  .min = 1,
	  .help = "Record for this many seconds. The program runs on." },
	{ .name = "ranks", FIELD(STRING, ranks), .value_name = "LIST",
	  .help = "Record only these MPI ranks, such as 0,4-7. The others run untouched." },
	{ .name = "start-paused", FIELD(SWITCH, start_paused),
	  .help = "Record a process only once it calls lo2s_resume or omp_control_tool." },
	{ .name = "process-recording", FIELD(CHOICE, scheduling), .shows_no = true,
	  .help = "Scheduling: each thread's CPU, and its time off it. Default: on." },
	{ .name = "openmp", FIELD(SWITCH, openmp), .initial = "on", .shows_no = true,
	  .help = "OpenMP constructs." },
	{ .name = "posix-io", FIELD(SWITCH, posix_io), .initial = "on", .shows_no = true,
	  .help = "File I/O." },
	{ .name = "kernel-metric", FIELD(LIST, kernel_metrics), .value_name = "NAME",
	  .help = "Record this for each thread: count, busy_time, total_time, idle_time, "
		  "context_switch, accumulator_sock_send, accumulator_sock_recv, bandwidth or "
		  "tcpbandwidth. Repeatable. Also read from TAU's MUSE variables." },

	{ .section = "Sampling",
	  .name = "instruction-sampling", FIELD(CHOICE, sampling), .shows_no = true,
	  .help = "Take samples. Default: on, except under -a." },
	{ .name = "event", .letter = 'e', FIELD(STRING, event), .value_name = "EVENT",
	  .help = "What triggers a sample. Default: cpu-clock. The report gives times for a clock, "
		  "and counts for any other event." },
	{ .name = "count", .letter = 'c', FIELD(NUMBER, count), .value_name = "N",
	  .min = 1, .max = INT64_MAX, .rival = "frequency", .excludes_rival = true,
	  .help = "Take a sample every N events. A clock counts nanoseconds. Default: 1003001 for "
		  "a clock, and otherwise 11010113." },
	{ .name = "frequency", .letter = 'F', FIELD(NUMBER, frequency), .value_name = "HZ",
	  .min = 1, .max = 1000000, .rival = "count", .excludes_rival = true,
	  .help = "Take this many samples in a second of CPU time." },
	{ .name = "call-graph", .letter = 'g', FIELD(SWITCH, call_graph), .initial = "on",
	  .shows_no = true,
	  .help = "Record each sample's call stack. Needs no frame pointers." },
	{ .name = "unwind", FIELD(KEYWORD, frame_pointers), .value_name = "dwarf|fp",
	  .keywords = unwinders, .initial = "dwarf",
	  .help = "Find callers in a copy of the stack, or by frame pointers, which is cheaper but "
		  "needs -fno-omit-frame-pointer." },
	{ .name = "stack-bytes", FIELD(NUMBER, stack_bytes), .value_name = "N", .initial = "65528",
	  .min = 1, .max = MAX_STACK_BYTES, .round = to_whole_words,
	  .help = "How much of the stack a sample copies." },
	{ .name = "kernel", FIELD(CHOICE, kernel), .shows_no = true,
	  .help = "Samples in the kernel. Default: on where permitted." },
	{ .name = "dwarf", FIELD(KEYWORD, dwarf), .value_name = "none|local|full",
	  .keywords = dwarf_levels,
	  .help = "Where source lines and inlined frames come from: nowhere; the binaries and "
		  "local debug files; or also the servers in DEBUGINFOD_URLS. Default: local, and "
		  "for --recover what the run had." },
	{ .name = "disassemble", FIELD(CHOICE, disassemble), .shows_no = true,
	  .help = "The instruction at each sampled address. Default: on where built in." },
	{ .name = "python", FIELD(SWITCH, python), .shows_no = true,
	  .help = "Have Python 3.12 and later name its functions, by PYTHONPERFSUPPORT=1. That "
		  "slows the interpreter. Default: off." },

	{ .section = "Accelerators",
	  .name = "accel", FIELD(KEYWORDS, collectors.accelerators),
	  .value_name = "nvidia|amd|nec|openmp", .keywords = accelerators,
	  .help = "Record what these devices do: NVIDIA's or AMD's GPUs, NEC's vector engines, or "
		  "the targets of OpenMP offload. Repeatable." },
	{ .name = "nec-readout-interval", FIELD(DURATION, collectors.nec_readout_interval_ns),
	  .value_name = "US", .unit_ns = NS_PER_US, .min = 1, .initial = "1000",
	  .help = "Sample each task of a vector engine this often." },
	{ .name = "nec-check-interval", FIELD(DURATION, collectors.nec_check_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS, .min = 1, .initial = "100",
	  .help = "Look for new tasks this often." },

	{ .section = "Counters",
	  .name = "metric-event", .letter = 'E', FIELD(LIST, metric_events), .value_name = "EVENT",
	  .help = "Count this event for each thread. The kernel reads all these as one group." },
	{ .name = "userspace-metric-event", FIELD(LIST, userspace_metric_events),
	  .value_name = "EVENT",
	  .help = "The same for an event that cannot join the group. The writer polls it." },
	{ .name = "standard-metrics", FIELD(SWITCH, standard_metrics),
	  .help = "Add a default set of events to the group, as far as the machine has them." },
	{ .name = "metric-frequency", FIELD(NUMBER, metric_frequency), .value_name = "HZ",
	  .min = 1, .max = 10000, .rival = "metric-leader", .excludes_rival = true,
	  .help = "Read the group this often in a second of CPU time. Default: 10." },
	{ .name = "metric-leader", FIELD(STRING, metric_leader), .value_name = "EVENT",
	  .rival = "metric-frequency", .excludes_rival = true,
	  .help = "Let this event trigger the readings instead. Needs --metric-count." },
	{ .name = "metric-count", FIELD(NUMBER, metric_count), .value_name = "N",
	  .min = 1, .max = INT64_MAX,
	  .help = "Read the group every N events of the leader." },

	{ .section = "System mode",
	  .name = "all-cpus", .letter = 'a', FIELD(SWITCH, collectors.all_cpus),
	  .help = "Record who runs on each CPU, until the program ends or, without one, until "
		  "SIGINT." },
	{ .name = "all-cpus-sampling", .letter = 'A', FIELD(SWITCH, all_cpus_sampling),
	  .help = "The same, with samples." },
	{ .name = "cgroup", FIELD(STRING, collectors.cgroup), .value_name = "NAME",
	  .help = "Record on the CPUs only the tasks of this cgroup. Implies -a." },

	{ .section = "Kernel events",
	  .name = "tracepoint", .letter = 't', FIELD(LIST, collectors.tracepoints),
	  .value_name = "GROUP:NAME",
	  .help = "Record this tracepoint's integer fields: in the program, or with -a on the "
		  "node. Repeatable." },
	{ .name = "syscall", .letter = 's', FIELD(LIST, collectors.syscalls),
	  .value_name = "NAME|NUMBER|all",
	  .help = "Record this system call as a region. Repeatable." },
	{ .name = "block-io", FIELD(SWITCH, collectors.block_io),
	  .help = "Record the requests of the node's block devices." },
	{ .name = "block-io-cache-size", FIELD(NUMBER, collectors.block_io_cache_size),
	  .value_name = "N", .min = 1, .max = 1 << 23,
	  .help = "Buffer at least so many block events for each CPU. Default: as -m allows." },
	{ .name = "tracepoint-read-interval", FIELD(DURATION, collectors.tracepoint_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Read the tracepoints' buffers at least this often. Default: as -i." },
	{ .name = "block-io-read-interval", FIELD(DURATION, collectors.block_io_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "The same for block I/O." },

	{ .section = "System counters",
	  .name = "system-event", FIELD(LIST, collectors.system_counters.events),
	  .value_name = "EVENT",
	  .help = "Count this event on every CPU. Repeatable." },
	{ .name = "system-config", FIELD(STRING, collectors.system_counters.config),
	  .value_name = "FILE",
	  .help = "Take events and the schema from the JSON file of LDMS's syspapi sampler." },
	{ .name = "system-ldms-config", FIELD(STRING, collectors.system_counters.ldms_config),
	  .value_name = "FILE",
	  .help = "Take all these settings from that sampler's lines in an ldmsd file." },
	{ .name = "system-interval", FIELD(DURATION, collectors.system_counters.interval_ns),
	  .value_name = "US", .unit_ns = NS_PER_US, .min = 1, .initial = "1000000",
	  .help = "Read them at the multiples of this time on the wall clock." },
	{ .name = "system-offset", FIELD(DURATION, collectors.system_counters.offset_ns),
	  .value_name = "US", .unit_ns = NS_PER_US, .is_signed = true,
	  .help = "Read them so much later, or earlier if negative." },
	{ .name = "system-cumulative", FIELD(SWITCH, collectors.system_counters.cumulative),
	  .help = "Record totals in place of differences." },
	{ .name = "system-auto-pause", FIELD(SWITCH, collectors.system_counters.auto_pause),
	  .initial = "on", .shows_no = true,
	  .help = "Release them while another run on this node counts hardware events for its "
		  "threads." },
	{ .name = "system-producer", FIELD(STRING, collectors.system_counters.producer),
	  .value_name = "NAME",
	  .help = "A label stored with them. Default: the host's name." },
	{ .name = "system-instance", FIELD(STRING, collectors.system_counters.instance),
	  .value_name = "NAME",
	  .help = "Another label. Default: HOST/syspapi." },
	{ .name = "system-schema", FIELD(STRING, collectors.system_counters.schema),
	  .value_name = "NAME",
	  .help = "Another label. Default: syspapi_sampler." },
	{ .name = "system-component-id", FIELD(NUMBER, collectors.system_counters.component_id),
	  .value_name = "N", .max = UINT64_MAX, .initial = "0",
	  .help = "Another label." },

	{ .section = "Energy and sensors",
	  .name = "x86-energy", .letter = 'X', FIELD(SWITCH, collectors.energy),
	  .help = "The energy counters of the processors and their memory." },
	{ .name = "sensors", .letter = 'S', FIELD(SWITCH, collectors.sensors),
	  .help = "Every input that lm-sensors knows." },
	{ .name = "sensors-read-interval", FIELD(DURATION, collectors.sensors_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Read the sensors this often. Default: as -i." },
	{ .name = "x86-adapt-knob", .letter = 'x', FIELD(LIST, collectors.knobs),
	  .value_name = "KNOB[#MODE]",
	  .help = "Read this knob of x86_adapt. MODE is point (the default), last or accumulated. "
		  "Repeatable." },

	{ .section = "Metric plugins",
	  .name = "metric-plugins", FIELD(LIST, collectors.plugins), .value_name = "A,B",
	  .help = "Run these Score-P metric plugins. LO2S_METRIC_A or SCOREP_METRIC_A lists the "
		  "events of A." },
	{ .name = "metric-plugins-timeout", FIELD(DURATION, collectors.plugin_timeout_ns),
	  .value_name = "S", .unit_ns = NS_PER_S, .min = 1, .initial = "10",
	  .help = "End a plugin that takes longer for one call." },

	{ .section = "Buffers and clock",
	  .name = "mmap-pages", .letter = 'm', FIELD(NUMBER, mmap_pages), .value_name = "N",
	  .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages in each perf buffer, rounded up to a power of two. Default: chosen to fit "
		  "the locked-memory limit." },
	{ .name = "ringbuf-size", FIELD(NUMBER, ringbuf_pages), .value_name = "PAGES",
	  .initial = "256", .min = 1, .max = MAX_PAGES, .round = to_power_of_two,
	  .help = "Pages in each thread's ring of events, rounded up to a power of two." },
	{ .name = "readout-interval", .letter = 'i', FIELD(DURATION, readout_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS, .min = 1, .initial = "100",
	  .help = "Read polled sources this often." },
	{ .name = "userspace-readout-interval", FIELD(DURATION, userspace_readout_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "The same for --userspace-metric-event alone." },
	{ .name = "perf-readout-interval", .letter = 'I', FIELD(DURATION, perf_readout_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Read the perf buffers at least this often. Default: as they fill, and once a "
		  "second." },
	{ .name = "ringbuf-read-interval", FIELD(DURATION, ringbuf_read_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "The same for the event rings." },
	{ .name = "posix-io-read-interval", FIELD(DURATION, ringbuf_read_interval_ns),
	  .value_name = "MS", .unit_ns = NS_PER_MS,
	  .help = "Another name for --ringbuf-read-interval." },
	{ .name = "clockid", .letter = 'k', FIELD(KEYWORD, clock_choice), .value_name = "NAME",
	  .keywords = clocks, .initial = "monotonic-raw",
	  .help = "The clock of all timestamps." },
	{ .name = "list-clockids", .type = OPTION_QUESTION, .answer = print_clocks,
	  .help = "Print the names that -k takes." },

	{ .section = "Accepted, but not needed",
	  .name = "socket", FIELD(STRING, socket), .value_name = "PATH",
	  .unneeded = "each run makes its own socket" },
	{ .name = "ld-library-path", FIELD(STRING, ld_library_path), .value_name = "PATH",
	  .unneeded = "the library is found beside the command" },
	{ .name = "no-ip", FIELD(SWITCH, no_ip),
	  .unneeded = "addresses are resolved after the run" },
};
/* clang-format on */

struct option_table option_table = { rows, COUNT_OF(rows) };
