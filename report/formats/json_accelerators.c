#include "report/formats/json.h"

static void put_devices(struct json_writer *json, const struct accelerator_results *results)
{
	json_begin_array(json, "devices");
	array_for_each (use, &results->devices) {
		json_begin_object(json, NULL);
		json_string(json, "name", use->name);
		json_string(json, "host", use->host);
		json_unsigned(json, "processes", use->processes);
		json_unsigned(json, "streams", use->streams);
		json_seconds(json, "time", use->time);
		if (is_only_sampled(use))
			json_null(json, "share");
		else
			json_number(json, "share", ratio(use->busy, use->time, 0));
		json_seconds(json, "busy", use->busy);
		json_seconds(json, "kernel_time", use->kernel_time);
		json_seconds(json, "transfer_time", use->transfer_time);
		json_unsigned(json, "kernels", use->kernels);
		json_unsigned(json, "transfers", use->transfers);
		json_unsigned(json, "gaps", use->gaps);
		json_seconds(json, "gap_time", use->gap_time);
		json_seconds(json, "longest_gap", use->longest_gap);
		json_unsigned(json, "samples", use->samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_sums(struct json_writer *json, size_t table, const struct operations *sums)
{
	json_seconds(json, "time", sums->time);
	if (table == DEVICE_FUNCTIONS || table == DEVICE_LINES) {
		json_unsigned(json, "samples", sums->count);
		return;
	}
	json_unsigned(json, "count", sums->count);
	json_seconds(json, "mean", mean_time(sums));
	json_seconds(json, "longest", sums->longest);
	if (table != TRANSFERS && table != TRANSFER_LINES)
		return;
	json_unsigned(json, "bytes", sums->bytes);
	if (sums->rated_time)
		json_unsigned(json, "bandwidth", transfer_bandwidth(sums));
	else
		json_null(json, "bandwidth");
}

void json_accelerators(struct json_writer *json, const struct accelerator_results *results)
{
	static const char *const keys[OPERATION_TABLES] = {
		[KERNELS] = "kernels",
		[KERNEL_LINES] = "kernel_lines",
		[TRANSFERS] = "transfers",
		[TRANSFER_LINES] = "transfer_lines",
		[IDLE_GAPS] = "gaps",
		[RUNTIME_CALLS] = "calls",
		[DEVICE_FUNCTIONS] = "functions",
		[DEVICE_LINES] = "lines",
	};
	json_begin_object(json, "accelerators");
	put_devices(json, results);
	for (size_t table = 0; table < OPERATION_TABLES; table++) {
		json_begin_array(json, keys[table]);
		array_for_each (row, &results->tables[table]) {
			json_begin_object(json, NULL);
			json_string(json, "name", row->name);
			json_place(json, row->place);
			put_sums(json, table, &row->sums);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_end_object(json);
}
