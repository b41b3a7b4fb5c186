#include "report/analysis/comparison.h"

static uint64_t function_change(const struct function_pair *pair)
{
	return distance(pair->self[CURRENT] - pair->waiting[CURRENT],
			pair->self[BASELINE] - pair->waiting[BASELINE]);
}

static uint64_t region_change(const struct region_pair *pair)
{
	return distance(pair->region[CURRENT] ? pair->region[CURRENT]->time : 0,
			pair->region[BASELINE] ? pair->region[BASELINE]->time : 0);
}

static int compare_function_pairs(const void *a, const void *b)
{
	return descending(function_change(a), function_change(b));
}

static int compare_region_pairs(const void *a, const void *b)
{
	return descending(region_change(a), region_change(b));
}

bool measures_agree(const struct analysis *current, const struct analysis *baseline)
{
	if (is_time(current->measure) && is_time(baseline->measure))
		return true;
	return current->measure == baseline->measure &&
	       !strcmp(current->trace->sample_event, baseline->trace->sample_event);
}

void comparison_init(struct comparison *comparison, const struct analysis *current,
		     const struct analysis *baseline)
{
	*comparison = (struct comparison){ 0 };
	const struct analysis *sides[SIDES] = { current, baseline };
	struct string_set functions = { 0 }, regions = { 0 };
	bool compares_functions = measures_agree(current, baseline);
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (function, &sides[side]->functions) {
			if (!compares_functions)
				break;
			/* An edit moves lines, and another build has another folder. */
			AUTO_FREE char *key =
				xasprintf("%s\n%s", function->name, base_name(function->file));
			uint32_t i = string_set_add(&functions, key, strlen(key));
			array_cover(&comparison->functions, i);
			struct function_pair *pair = &comparison->functions.items[i];
			pair->name = function->name;
			pair->file = pair->file ? pair->file : function->file;
			pair->self[side] += function->self.amount;
			pair->total[side] += function->total.amount;
			pair->waiting[side] += function->waiting;
		}
		array_for_each (region, &sides[side]->openmp.regions) {
			uint32_t i = string_set_add(&regions, region->name, strlen(region->name));
			array_cover(&comparison->regions, i);
			struct region_pair *pair = &comparison->regions.items[i];
			pair->name = region->name;
			if (!pair->region[side])
				pair->region[side] = region;
		}
	}
	string_set_free(&functions);
	string_set_free(&regions);
	array_sort(&comparison->functions, compare_function_pairs);
	array_sort(&comparison->regions, compare_region_pairs);
}

void comparison_deinit(struct comparison *comparison)
{
	array_free(&comparison->functions);
	array_free(&comparison->regions);
}
