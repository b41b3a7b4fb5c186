/* Devices, their kernels, transfers and gaps, and the calls of their runtimes. */
#include "report/analysis/accelerators/state.h"
#include "report/analysis/core/short_names.h"

#define MOST_DEVICES 16
#define MOST_LINES 5

/** The context of a table of operations. */
struct operation_kind {
	const char *name, *title;
	row_describer *describe;
	const char *heading;	   /**< Of the rows' names. */
	const char *label_heading; /**< NULL if the text leaves the table out. */
	bool is_by_line;
	const struct accelerator_results *results;
};

static void describe_device(struct row *row, const void *item)
{
	const struct accelerator_use *use = item;
	/* A device with samples in place of activities has no known busy time. */
	bool is_timed = !use->samples || use->kernels || use->transfers;
	row_detail(row, "name", "Device", AS_STRING(use->name));
	row_detail(row, "host", "Host", AS_STRING(use->host));
	row_column(row, "share", "Busy", 6,
		   value_if(is_timed, AS_BAR(ratio(use->busy, use->time, 0))));
	row_column(row, NULL, "Kernels", 9, value_if(is_timed, AS_TIME(use->kernel_time)));
	row_column(row, NULL, "Transfers", 9, value_if(is_timed, AS_TIME(use->transfer_time)));
	row_detail(row, NULL, "Gaps", value_if(is_timed, AS_TIME(use->gap_time)));
	row_detail(row, NULL, "Longest gap", value_if(is_timed, AS_TIME(use->longest_gap)));
	row_detail(row, "streams", "Streams", AS_COUNT(use->streams));
	row_detail(row, NULL, "Samples", value_if(use->samples, AS_COUNT(use->samples)));
	const char *samples =
		row_text(row, "%s sample%-1s", say_count(use->samples).text, plural(use->samples));
	row_text_column(row, "gaps", 9, is_timed ? AS_TIME(use->gap_time) : AS_STRING(samples));

	row_field(row, "processes", AS_COUNT(use->processes));
	row_field(row, "time", AS_TIME(use->time));
	row_field(row, "busy", AS_TIME(use->busy));
	row_field(row, "kernel_time", AS_TIME(use->kernel_time));
	row_field(row, "transfer_time", AS_TIME(use->transfer_time));
	row_field(row, "gap_time", AS_TIME(use->gap_time));
	row_field(row, "longest_gap", AS_TIME(use->longest_gap));
	row_field(row, "kernels", AS_COUNT(use->kernels));
	row_field(row, "transfers", AS_COUNT(use->transfers));
	row_field(row, "gaps", AS_COUNT(use->gaps));
	row_field(row, "samples", AS_COUNT(use->samples));
	const bool *has_several_hosts = row->table->context;
	if (*has_several_hosts)
		row->label.after = row_text(row, " on %s", use->host);
}

/** The name and its line. OpenMP's regions have the line in their name already. */
static void set_label(struct row *row, const struct operation_row *operation)
{
	const char *name = pool_keep(&row->pool, without_parameters(operation->name));
	const char *where = file_and_line(row, operation->source, "");
	if (!*where)
		where = pool_keep(&row->pool, without_parameters(operation->source.function));
	const char *at = strrchr(name, '@');
	row->label.part = name;
	if (*where && strcmp(name, where) != 0 && !(at && !strcmp(at + 1, where)))
		row->label.after = row_text(row, "  %s", where);
}

static void describe_operation(struct row *row, const struct operation_row *operation)
{
	const struct operation_kind *kind = row->table->context;
	row_detail(row, "name", kind->heading, AS_STRING(operation->name));
	if (kind->is_by_line) {
		row_source(row, operation->source);
		row_detail(row, "function", "In", AS_STRING(operation->source.function));
	} else {
		row_field(row, "file", AS_STRING(operation->source.file));
		row_field(row, "line", AS_COUNT(operation->source.line));
		row_field(row, "function", AS_STRING(operation->source.function));
	}
	row_column(row, "time", "Time", 9, AS_TIME(operation->sums.time));
}

static void describe_timed(struct row *row, const void *item)
{
	const struct operation_row *operation = item;
	describe_operation(row, operation);
	row_column(row, "count", "Count", 9, AS_COUNT(operation->sums.count));
	row_column(row, "mean", "Mean", 8, AS_TIME(mean_time(&operation->sums)));
	row_column(row, "longest", "Longest", 8, AS_TIME(operation->sums.longest));
	set_label(row, operation);
}

static void describe_sampled(struct row *row, const void *item)
{
	const struct operation_row *operation = item;
	const struct operation_kind *kind = row->table->context;
	uint64_t samples = 0;
	array_for_each (device, &kind->results->devices)
		samples += device->samples;
	describe_operation(row, operation);
	row_text_column(row, "share", 6, AS_SHARE(ratio(operation->sums.count, samples, 0)));
	row_column(row, "samples", "Samples", 9, AS_COUNT(operation->sums.count));
	set_label(row, operation);
}

/** In bytes a second; 0 if unknown. */
static uint64_t transfer_bandwidth(const struct operations *sums)
{
	if (!sums->rated_time)
		return 0;
	double rate = (double)sums->rated_bytes * (double)NS_PER_S / (double)sums->rated_time;
	return rate < 0x1p63 ? (uint64_t)(rate + 0.5) : 0;
}

static void describe_transfer(struct row *row, const void *item)
{
	const struct operation_row *operation = item;
	const struct operations *sums = &operation->sums;
	struct value bandwidth = AS_BYTES(transfer_bandwidth(sums));
	describe_operation(row, item);
	row_column(row, "count", "Count", 9, AS_COUNT(sums->count));
	row_detail(row, "mean", "Mean", AS_TIME(mean_time(sums)));
	row_detail(row, "longest", "Longest", AS_TIME(sums->longest));
	row_detail(row, "bytes", "Bytes", AS_BYTES(sums->bytes));
	row_detail(row, "bandwidth", "Per second", value_if(sums->rated_time, bandwidth));
	row_text_column(row, "bytes", 8, sums->bytes ? AS_BYTES(sums->bytes) : DASH);
	row_text_column(row, "a second", 8, sums->rated_time ? bandwidth : DASH);
	row->label.before = row_text(row, "  %s", file_and_line(row, operation->source, "  "));
	row->label.part = operation->source.function;
}

/** In the text, a direction's lines follow it. */
static void describe_direction(struct row *row, const void *item)
{
	const struct operation_kind *kind = row->table->context;
	const struct operation_row *direction = item;
	describe_transfer(row, direction);
	row->label = (struct label){ .before = direction->name };
	operation_rows lines = { 0 };
	array_for_each (line, &kind->results->tables[TRANSFER_LINES])
		if (!strcmp(line->name, direction->name) &&
		    (line->source.line || *line->source.function))
			array_append(&lines, *line);
	pool_keep(&row->pool, lines.items);
	row->nested = (struct table){
		TABLE_ITEMS(&lines),   .describe = describe_transfer, .context = kind,
		.has_no_header = true, .text_rows = MOST_LINES,
	};
}

static const struct operation_kind kinds[OPERATION_TABLES] = {
	[KERNELS] = { "accelerators.kernels", "Kernels", describe_timed, .heading = "Kernel",
		      .label_heading = "kernel, and its main launch" },
	[KERNEL_LINES] = { "accelerators.kernel_lines", "Kernels by launching line", describe_timed,
			   .heading = "Kernel", .is_by_line = true },
	[TRANSFERS] = { "accelerators.transfers", "Transfers", describe_direction,
			.heading = "Direction", .label_heading = "direction, and its lines" },
	[TRANSFER_LINES] = { "accelerators.transfer_lines", "Transfers by line", describe_transfer,
			     .heading = "Direction", .is_by_line = true },
	[IDLE_GAPS] = { "accelerators.gaps", "Idle gaps of devices", describe_timed,
			.heading = "Ended by", .label_heading = "what ended them, and its launch",
			.is_by_line = true },
	[RUNTIME_CALLS] = { "accelerators.calls", "Runtime calls, summed over threads",
			    describe_timed, .heading = "Call", .label_heading = "call",
			    .is_by_line = true },
	[DEVICE_FUNCTIONS] = { "accelerators.functions", "Functions on devices, by samples",
			       describe_sampled, .heading = "Function",
			       .label_heading = "function, and its hottest line" },
	[DEVICE_LINES] = { "accelerators.lines", "Lines on devices", describe_sampled,
			   .heading = "Function", .is_by_line = true },
};

void accelerators_add_tables(struct state *offload, struct run *run)
{
	const struct accelerator_results *results = &offload->results;
	array_for_each (use, &results->devices)
		if (strcmp(use->host, results->devices.items[0].host) != 0)
			offload->has_several_hosts = true;
	struct table *devices = add_table(run, "accelerators.devices", "Accelerators",
					  &results->devices, describe_device);
	devices->context = &offload->has_several_hosts;
	devices->page_id = "accelerators";
	devices->text_rows = MOST_DEVICES;
	struct table *tables[OPERATION_TABLES];
	for (size_t i = 0; i < OPERATION_TABLES; i++) {
		struct operation_kind *kind = xcalloc(1, sizeof(*kind));
		*kind = kinds[i];
		kind->results = results;
		tables[i] = add_table(run, kind->name, kind->title, &results->tables[i],
				      kind->describe);
		tables[i]->context = kind;
		tables[i]->label_heading = kind->label_heading;
		tables[i]->skips_text = !kind->label_heading;
	}
	tables[KERNELS]->page_id = "kernels";
	tables[IDLE_GAPS]->text_rows = MOST_LINES;
	tables[KERNEL_LINES]->line_note = "kernels";
	tables[TRANSFER_LINES]->line_note = "transfers";
	tables[DEVICE_LINES]->line_note = "on the device";
	tables[IDLE_GAPS]->line_note = "idle device";
}
