/* From the sums by device and context to the tables by name and line. */
#include "report/analysis/offload.h"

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

/** A row keeps the place of its first part. */
static void add_by_key(struct row_builder *builder, uint64_t key, uint32_t line,
		       const struct operation_row *part)
{
	uint64_t number = hash_map_get(&builder->numbers, key, line);
	if (number) {
		add_operations(&builder->rows.items[number - 1].sums, &part->sums);
		return;
	}
	array_append(&builder->rows, *part);
	hash_map_put(&builder->numbers, key, line, builder->rows.count);
}

void add_to_row(struct analysis *analysis, struct row_builder *builder, const char *name,
		struct place place, const struct operations *sums)
{
	name = intern(analysis, name);
	uintptr_t where = (uintptr_t)intern(analysis, place.line ? place.file : place.function);
	uint64_t pair = hash_map_get(&builder->pairs, (uintptr_t)name, where);
	if (!pair) {
		pair = builder->pairs.count + 1;
		hash_map_put(&builder->pairs, (uintptr_t)name, where, pair);
	}
	add_by_key(builder, pair, place.line, &(struct operation_row){ name, place, *sums });
}

static int compare_rows(const void *left, const void *right)
{
	const struct operation_row *a = left, *b = right;
	int order = descending(a->sums.time, b->sums.time);
	order = order ? order : descending(a->sums.count, b->sums.count);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : descending(b->place.line, a->place.line);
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

static void add_path(struct analysis *analysis, struct row_builder *builders,
		     const struct device_path *path)
{
	const char *name = name_of(analysis, path->context);
	if (path->samples.count) {
		const struct context *context = &analysis->trace->contexts.items[path->context];
		add_to_row(analysis, &builders[DEVICE_LINES], name,
			   (struct place){ context->file, name, context->line }, &path->samples);
	}
	if (!path->activities.count)
		return;
	struct place place = launch_place(analysis, path->context);
	add_to_row(analysis, &builders[path->is_transfer ? TRANSFER_LINES : KERNEL_LINES], name,
		   place, &path->activities);
	if (path->gaps.count)
		add_to_row(analysis, &builders[IDLE_GAPS], name, place, &path->gaps);
}

void accelerators_finish(struct analysis *analysis)
{
	struct accelerator_results *results = &analysis->accelerators;
	const struct offload *offload = analysis->offload;
	launches_learn_kernels(analysis);
	for (size_t i = 0; i < results->devices.count; i++) {
		struct accelerator_use *use = &results->devices.items[i];
		uint64_t paused =
			paused_until(analysis, offload->devices.items[i].owner, analysis->now);
		/* What was launched before a pause runs on in it. */
		use->time = max_u64(excess(analysis->duration, paused), use->busy + use->gap_time);
	}
	struct row_builder builders[OPERATION_TABLES] = { 0 };
	array_for_each (path, &results->paths)
		add_path(analysis, builders, path);
	for (uint32_t i = 0; i < offload->calls.count; i++)
		if (offload->calls.items[i].count)
			add_to_row(analysis, &builders[RUNTIME_CALLS], name_of(analysis, i),
				   launch_place(analysis, i), &offload->calls.items[i]);
	for (size_t i = 0; i < OPERATION_TABLES; i++)
		results->tables[i] = take_rows(&builders[i]);
	results->tables[KERNELS] = join_lines(&results->tables[KERNEL_LINES]);
	results->tables[TRANSFERS] = join_lines(&results->tables[TRANSFER_LINES]);
	results->tables[DEVICE_FUNCTIONS] = join_lines(&results->tables[DEVICE_LINES]);
	find_accelerator_faults(analysis);
}
