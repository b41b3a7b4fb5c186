#include "report/analysis/comparison.h"

static uint64_t distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

static uint64_t function_change(const struct function_pair *pair)
{
	return distance(pair->self_time[CURRENT] - pair->wait_time[CURRENT],
			pair->self_time[BASELINE] - pair->wait_time[BASELINE]);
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

void comparison_init(struct comparison *comparison, const struct analysis *current,
		     const struct analysis *baseline)
{
	*comparison = (struct comparison){ 0 };
	const struct analysis *sides[SIDES] = { current, baseline };
	struct string_set functions = { 0 }, regions = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (function, &sides[side]->functions) {
			uint32_t i =
				string_set_add(&functions, function->name, strlen(function->name));
			array_cover(&comparison->functions, i);
			struct function_pair *pair = &comparison->functions.items[i];
			pair->name = function->name;
			pair->self_time[side] += function->self.time;
			pair->total_time[side] += function->total.time;
			pair->wait_time[side] += function->wait_time;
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
