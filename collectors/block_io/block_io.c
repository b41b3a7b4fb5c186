/* --block-io: the requests of every block device on the node. */
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/block_io/options.h"
#include "collectors/block_io/requests.h"
#include "collectors/tracefs/buffers.h"

/** The largest of these tracepoints' records, with what perf adds. */
#define RECORD_SIZE 112
/** Of a device's number, inside the kernel. */
#define MINOR_BITS 20

static const char *const tracepoints[STEP_COUNT] = {
	[STEP_INSERT] = "block:block_rq_insert",
	[STEP_ISSUE] = "block:block_rq_issue",
	[STEP_COMPLETE] = "block:block_rq_complete",
	[STEP_REQUEUE] = "block:block_rq_requeue",
	[STEP_MERGE] = "block:block_rq_merge",
	[STEP_FRONT_MERGE] = "block:block_bio_frontmerge",
};

struct step_format {
	struct trace_format format;
	const struct trace_field *device, *sector, *sectors, *flags, *error;
};

struct block_io {
	const struct collector_context *context;
	struct step_format steps[STEP_COUNT];
	struct trace_buffers *buffers;
	struct requests requests;
	struct hash_map devices; /**< From the kernel's number to the sink's. */
};

static char *device_path(uint32_t device)
{
	unsigned major = device >> MINOR_BITS, minor = device & ((1U << MINOR_BITS) - 1);
	AUTO_FREE char *facts = read_text("/sys/dev/block/%u:%u/uevent", major, minor);
	const char *line = facts ? strstr(facts, "DEVNAME=") : NULL;
	if (!line)
		return xasprintf("/dev/block/%u:%u", major, minor);
	const char *name = line + strlen("DEVNAME=");
	return xasprintf("/dev/%.*s", (int)strcspn(name, "\n"), name);
}

static void emit(void *state, uint32_t device, const struct block_event *event)
{
	struct block_io *block_io = state;
	struct sink *sink = block_io->context->sink;
	uint32_t id = (uint32_t)hash_map_get(&block_io->devices, device, 0);
	if (!id) {
		AUTO_FREE char *path = device_path(device);
		id = sink_block_device(sink, path);
		hash_map_put(&block_io->devices, device, 0, id);
	}
	sink_block_event(sink, id, event);
}

static char *read_format(struct step_format *step, const char *name)
{
	char *reason = trace_format_init(&step->format, name);
	step->device = trace_format_field(&step->format, "dev");
	step->sector = trace_format_field(&step->format, "sector");
	step->sectors = trace_format_field(&step->format, "nr_sector");
	step->flags = trace_format_field(&step->format, "rwbs");
	step->error = trace_format_field(&step->format, "error");

	return reason;
}

static char *start(struct block_io *block_io)
{
	char *reason = tracefs_load();
	uint16_t ids[STEP_COUNT];
	size_t count = 0;
	for (size_t step = 0; !reason && step < STEP_COUNT; step++) {
		/* Older kernels do not tell of it. */
		if (step == STEP_MERGE && !tracefs_find(tracepoints[step]))
			continue;
		reason = read_format(&block_io->steps[step], tracepoints[step]);
		ids[count++] = block_io->steps[step].format.id;
	}
	struct trace_request request = {
		.ids = ids,
		.id_count = count,
		.scope = TRACE_WHOLE_NODE,
		.bytes = block_io_settings.cache_size * RECORD_SIZE,
		.loss = "block I/O events did not fit their buffer; raise --block-io-cache-size"
	};
	return reason ? reason
		      : trace_buffers_create(block_io->context, &request, &block_io->buffers);
}

static void close_block_io(void *state)
{
	struct block_io *block_io = state;
	trace_buffers_destroy(block_io->buffers);
	for (size_t step = 0; step < STEP_COUNT; step++)
		trace_format_deinit(&block_io->steps[step].format);
	requests_deinit(&block_io->requests);
	hash_map_free(&block_io->devices);
}

static bool open_block_io(void *state, const struct collector_context *context)
{
	struct block_io *block_io = state;
	*block_io = (struct block_io){ .context = context,
				       .requests = { .emit = emit, .state = block_io } };
	AUTO_FREE char *reason = start(block_io);
	if (reason)
		log_error("cannot record block I/O: %s", reason);
	return !reason;
}

/**
 * @param flags An F if a flush goes before it, the operation's letters, then others.
 * @return false for an operation that OTF2 has no mode for, such as a discard.
 */
static bool mode_from(const char *flags, enum block_mode *ret)
{
	if (flags[0] == 'F' && flags[1] && strchr("RWFDNZ", flags[1]))
		flags++;
	*ret = BLOCK_FLUSH;
	if (flags[0] == 'R')
		*ret = BLOCK_READ;
	else if (flags[0] == 'W')
		*ret = BLOCK_WRITE;
	return flags[0] == 'R' || flags[0] == 'F' || (flags[0] == 'W' && flags[1] != 'Z');
}

static void take_record(void *state, const struct trace_record *record)
{
	struct block_io *block_io = state;
	size_t index = 0;
	while (index < STEP_COUNT && block_io->steps[index].format.id != record->id)
		index++;
	if (index == STEP_COUNT)
		return;
	const struct step_format *step = &block_io->steps[index];
	struct request_report report = {
		.time = record->time,
		.step = (enum request_step)index,
		.device = (uint32_t)trace_record_integer(record, step->device),
		.error = abs((int)trace_record_integer(record, step->error)),
		.sector = trace_record_integer(record, step->sector),
		.bytes = trace_record_integer(record, step->sectors) * SECTOR_SIZE,
	};
	char flags[16];
	trace_record_text(record, step->flags, flags, sizeof(flags));
	if (report.device && mode_from(flags, &report.mode))
		requests_add(&block_io->requests, report);
}

static uint64_t read_block_io(void *state, uint64_t now, bool is_last)
{
	struct block_io *block_io = state;
	struct requests *requests = &block_io->requests;

	bool has_lost = trace_buffers_read(block_io->buffers, is_last, take_record, block_io);
	/* What happened later may follow from a record in a buffer that was read before it came. */
	requests_advance(requests, is_last ? UINT64_MAX : now);
	if (has_lost)
		requests_abandon(requests);
	if (requests->overflown)
		sink_loss(block_io->context->sink, requests->overflown,
			  "block requests were given up, as %d had not completed; check the device "
			  "with dmesg",
			  MAX_PENDING_REQUESTS);
	requests->overflown = 0;
	if (is_last && requests->pending_count)
		sink_note(block_io->context->sink,
			  "block requests without a completion: %zu; they outlasted the recording, "
			  "or the kernel did not report their end",
			  requests->pending_count);
	return now + interval_or_default(block_io_settings.interval_ns);
}

static void check(check_printer *print)
{
	trace_check(print, "block I/O (--block-io)", tracepoints[STEP_ISSUE], true);
}

static bool is_wanted(void)
{
	return block_io_settings.enabled;
}

const struct collector block_io_collector = {
	.name = "block I/O",
	.state_size = sizeof(struct block_io),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.open = open_block_io,
	.read = read_block_io,
	.close = close_block_io,
	.check = check,
	.has_inputs = true,
};
