#include "report/analysis/profile/cells.h"

#define LEAST_SHARE 0.005
#define LARGE_COUNT 10000000

struct value as_amount(const struct run *run, uint64_t amount)
{
	return is_time(run->measure) ? AS_TIME(amount) : AS_COUNT(amount);
}

struct value as_short_amount(const struct run *run, uint64_t amount)
{
	if (!is_time(run->measure) && amount >= LARGE_COUNT)
		return AS_FORMATTED((double)amount, "%.2e");
	return as_amount(run, amount);
}

void row_amount(struct row *row, const char *time_key, const char *count_key, const char *heading,
		uint64_t amount)
{
	const char *key = time_key;
	if (!is_time(row->run->measure)) {
		row_field(row, time_key, value_if(false, AS_TIME(0)));
		key = count_key;
	}
	if (heading)
		row_detail(row, key, heading, as_amount(row->run, amount));
	else
		row_field(row, key, as_amount(row->run, amount));
}

void row_work(struct row *row, uint64_t work)
{
	const struct profile *profile = profile_of(row->run);
	double share = ratio(work, profile->whole.amount - profile->waiting, 0);
	row_text_column(row, "self", 9, as_short_amount(row->run, work));
	row_text_column(row, "share", 6, AS_SHARE(share));
	row->is_minor = !work || (share < LEAST_SHARE && row->item != row->table->items);
}

void row_weight(struct row *row, struct weight weight, uint64_t waiting)
{
	uint64_t whole = profile_of(row->run)->whole.amount;
	row_work(row, weight.amount - waiting);
	row_detail(row, NULL, "Share", AS_BAR(ratio(weight.amount, whole, 0)));
	row_amount(row, "time", "count", is_time(row->run->measure) ? "Time" : "Count",
		   weight.amount);
	row_amount(row, "wait_time", "wait_count", NULL, waiting);
	row_detail(row, "samples", "Samples", AS_COUNT(weight.samples));
}

const char *title_with_measure(struct run *run, const char *title)
{
	if (is_time(run->measure))
		return title;
	return xasprintf("%s: %s of %s", title,
			 run->measure == MEASURE_EVENTS ? "Count" : "Samples",
			 run->trace->sample_event);
}
