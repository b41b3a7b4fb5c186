/* Functions, lines and call paths, and how they differ from a baseline's. */
#include "report/analysis/comparison.h"
#include "report/formats/call_path.h"
#include "report/formats/json.h"

enum {
	MOST_CALL_PATHS = 100
};

/** The member PREFIXtime, or PREFIXcount where the samples are not of a clock. */
static void put_amount(struct json_writer *json, const struct analysis *analysis,
		       const char *prefix, uint64_t amount)
{
	char key[32];
	snprintf(key, sizeof(key), "%stime", prefix);
	if (is_time(analysis->measure)) {
		json_seconds(json, key, amount);
		return;
	}
	json_null(json, key);
	snprintf(key, sizeof(key), "%scount", prefix);
	json_unsigned(json, key, amount);
}

static void put_functions(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "functions");
	array_for_each (function, &analysis->functions) {
		json_begin_object(json, NULL);
		json_string(json, "name", function->name);
		json_string(json, "file", function->file);
		json_unsigned(json, "line", function->line);
		json_unsigned(json, "self_samples", function->self.samples);
		json_unsigned(json, "total_samples", function->total.samples);
		put_amount(json, analysis, "self_", function->self.amount);
		put_amount(json, analysis, "total_", function->total.amount);
		put_amount(json, analysis, "wait_", function->waiting);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_weight(struct json_writer *json, const struct analysis *analysis,
		       struct weight weight, uint64_t waiting)
{
	json_unsigned(json, "samples", weight.samples);
	put_amount(json, analysis, "", weight.amount);
	put_amount(json, analysis, "wait_", waiting);
}

static void put_lines(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "lines");
	array_for_each (line, &analysis->lines) {
		json_begin_object(json, NULL);
		json_place(json, line->place);
		put_weight(json, analysis, line->weight, line->waiting);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_instructions(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "instructions");
	array_for_each (instruction, &analysis->instructions) {
		json_begin_object(json, NULL);
		json_string(json, "instruction", instruction->text);
		json_place(json, instruction->line.place);
		put_weight(json, analysis, instruction->line.weight, instruction->line.waiting);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_call_paths(struct json_writer *json, const struct analysis *analysis)
{
	call_path frames = { 0 };
	json_begin_array(json, "call_paths");
	for (size_t i = 0; i < min_u64(analysis->hot_paths.count, MOST_CALL_PATHS); i++) {
		const struct path *path = analysis->hot_paths.items[i];
		json_begin_object(json, NULL);
		json_begin_array(json, "path");
		list_frames(analysis, path, &frames);
		array_for_each (frame, &frames)
			json_string(json, NULL, (*frame)->name);
		json_end_array(json);
		put_weight(json, analysis, path->self, path->waiting);
		json_end_object(json);
	}
	json_end_array(json);
	array_free(&frames);
}

void json_profile(struct json_writer *json, const struct analysis *analysis)
{
	put_functions(json, analysis);
	put_lines(json, analysis);
	put_instructions(json, analysis);
	put_call_paths(json, analysis);
}

static void put_region_side(struct json_writer *json, const struct parallel_region *region,
			    enum side side)
{
	static const char *const keys[SIDES][3] = {
		{ "time", "instances", "load_balance" },
		{ "baseline_time", "baseline_instances", "baseline_load_balance" },
	};
	if (!region) {
		for (size_t i = 0; i < COUNT_OF(keys[side]); i++)
			json_null(json, keys[side][i]);
		return;
	}
	json_seconds(json, keys[side][0], region->time);
	json_unsigned(json, keys[side][1], region->instances);
	json_number(json, keys[side][2], efficiencies_of(&region->times).load_balance);
}

void json_baseline(struct json_writer *json, const struct analysis *analysis,
		   const struct analysis *baseline)
{
	struct comparison comparison;
	comparison_init(&comparison, analysis, baseline);
	json_begin_object(json, "baseline");
	json_string(json, "command", baseline->trace->description);
	json_seconds(json, "duration", baseline->duration);
	json_unsigned(json, "lost_events", baseline->trace->lost_events);
	json_cpu_time(json, baseline);
	json_seconds(json, "other_work", baseline->other_work);
	json_unsigned(json, "threads", count_threads(baseline));
	json_number(json, "speedup", ratio(recorded_time(baseline), recorded_time(analysis), 1));
	json_begin_array(json, "functions");
	array_for_each (pair, &comparison.functions) {
		json_begin_object(json, NULL);
		json_string(json, "name", pair->name);
		json_string(json, "file", pair->file);
		put_amount(json, analysis, "self_", pair->self[CURRENT]);
		put_amount(json, analysis, "baseline_self_", pair->self[BASELINE]);
		put_amount(json, analysis, "total_", pair->total[CURRENT]);
		put_amount(json, analysis, "baseline_total_", pair->total[BASELINE]);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "regions");
	array_for_each (pair, &comparison.regions) {
		json_begin_object(json, NULL);
		json_string(json, "name", pair->name);
		put_region_side(json, pair->region[CURRENT], CURRENT);
		put_region_side(json, pair->region[BASELINE], BASELINE);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	comparison_deinit(&comparison);
}
