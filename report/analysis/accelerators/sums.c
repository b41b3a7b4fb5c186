/* From the sums by device and context to the tables by name and line. */
#include "report/analysis/accelerators/state.h"
#include "report/analysis/core/pauses.h"

static void add_operations(struct operations *sums, const struct operations *part)
{
	sums->count += part->count;
	sums->time += part->time;
	sums->longest = max_u64(sums->longest, part->longest);
	sums->bytes += part->bytes;
	sums->rated_bytes += part->rated_bytes;
	sums->rated_time += part->rated_time;
	sums->launch_delay += part->launch_delay;
}

/** A row keeps the source location of its first part. */
static void add_by_key(struct row_builder *builder, uint64_t key, uint32_t line,
		       const struct operation_row *part)
{
	size_t index = index_in_map(&builder->numbers, key, line);
	if (index == builder->rows.count)
		array_append(&builder->rows, *part);
	else
		add_operations(&builder->rows.items[index].sums, &part->sums);
}

void add_to_row(struct run *run, struct row_builder *builder, const char *name,
		struct source_location source, const struct operations *sums)
{
	name = intern(run, name);
	uintptr_t where = (uintptr_t)intern(run, source.line ? source.file : source.function);
	size_t pair = index_in_map(&builder->pairs, (uintptr_t)name, where);
	add_by_key(builder, pair, source.line,
		   &(struct operation_row){ .name = name, .source = source, .sums = *sums });
}

static int compare_rows(const void *left, const void *right)
{
	const struct operation_row *a = left, *b = right;
	int order = descending(a->sums.time, b->sums.time);
	if (!order)
		order = descending(a->sums.count, b->sums.count);
	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : descending(b->source.line, a->source.line);
}

operation_rows take_rows(struct row_builder *builder)
{
	hash_map_free(&builder->numbers);
	hash_map_free(&builder->pairs);
	array_sort(&builder->rows, compare_rows);
	return builder->rows;
}

static operation_rows join_lines(const operation_rows *lines)
{
	struct row_builder builder = { 0 };
	array_for_each (row, lines)
		add_by_key(&builder, (uintptr_t)row->name, 0, row);
	return take_rows(&builder);
}

static void add_work(struct state *offload, struct row_builder *builders,
		     const struct device_work *work)
{
	struct run *run = offload->run;
	const char *name = name_of(run, work->context);
	if (work->samples.count)
		add_to_row(run, &builders[DEVICE_LINES], name, source_at(run, work->context),
			   &work->samples);
	if (!work->activities.count)
		return;
	struct source_location source = launch_source(offload, work->context);
	add_to_row(run, &builders[work->is_transfer ? TRANSFER_LINES : KERNEL_LINES], name, source,
		   &work->activities);
	if (work->gaps.count)
		add_to_row(run, &builders[IDLE_GAPS], name, source, &work->gaps);
}

void sum_operations(struct state *offload)
{
	struct run *run = offload->run;
	struct accelerator_results *results = &offload->results;
	launches_learn_kernels(offload);
	array_for_each (use, &results->devices) {
		uint64_t paused = paused_until(run, use->owner, run->now);
		/* What was launched before a pause runs on in it. */
		use->time = max_u64(excess(run->duration, paused), use->busy + use->gap_time);
	}
	struct row_builder builders[OPERATION_TABLES] = { 0 };
	array_for_each (work, &results->work)
		add_work(offload, builders, work);
	for (uint32_t i = 0; i < offload->calls.count; i++)
		if (offload->calls.items[i].count)
			add_to_row(run, &builders[RUNTIME_CALLS], name_of(run, i),
				   launch_source(offload, i), &offload->calls.items[i]);
	for (size_t i = 0; i < OPERATION_TABLES; i++)
		results->tables[i] = take_rows(&builders[i]);
	results->tables[KERNELS] = join_lines(&results->tables[KERNEL_LINES]);
	results->tables[TRANSFERS] = join_lines(&results->tables[TRANSFER_LINES]);
	results->tables[DEVICE_FUNCTIONS] = join_lines(&results->tables[DEVICE_LINES]);
}
