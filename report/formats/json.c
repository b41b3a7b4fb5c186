#include "report/formats/json.h"

#include "report/formats/printer.h"

static void put_run(struct json_writer *json, const struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	json_string(json, "command", trace->description);
	json_string(json, "host", trace->processes.count ? trace->processes.items[0].host : "");
	json_seconds(json, "duration", analysis->duration);
	json_seconds(json, "from", analysis->selection.from);
	json_unsigned(json, "lost_events", trace->lost_events);
	json_begin_array(json, "notes");
	const char *notes = trace_property(trace, PROPERTY_NOTES);
	AUTO_FREE char *copy = xstrdup(notes ? notes : "");
	for (char *rest = copy, *note; (note = strsep(&rest, "\n"));)
		if (*note)
			json_string(json, NULL, note);
	json_end_array(json);
	json_bool(json, "recovered", trace_property(trace, PROPERTY_RECOVERED));
	json_string(json, "exit_status", trace_property(trace, PROPERTY_EXIT_STATUS));
	json_unsigned(json, "samples", analysis->whole.samples);
	json_string(json, "sample_event", trace->sample_event);
	static const char *const measures[] = { [MEASURE_CPU_TIME] = "cpu_time",
						[MEASURE_ELAPSED_TIME] = "elapsed_time",
						[MEASURE_EVENTS] = "events",
						[MEASURE_SAMPLES] = "samples" };
	json_string(json, "measure", measures[analysis->measure]);
	json_cpu_time(json, analysis);
	if (!is_time(analysis->measure))
		json_unsigned(json, "count", analysis->whole.amount);
	json_seconds(json, "other_work", analysis->other_work);
	json_unsigned(json, "cpus", analysis->cpus);
}

static void put_tracer(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_object(json, "tracer");
	json_seconds(json, "cpu_time", analysis->tracer.cpu_time);
	json_seconds(json, "wait_time", analysis->tracer.wait_time);
	json_seconds(json, "preempted", analysis->tracer.preempted);
	json_number(json, "share", tracer_share(analysis));
	json_bool(json, "is_large", tracer_cost_is_large(analysis));
	json_end_object(json);
}

static void put_findings(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "findings");
	array_for_each (finding, &analysis->findings) {
		json_begin_object(json, NULL);
		json_string(json, "kind", finding->kind);
		if (finding->rank != NO_RANK)
			json_integer(json, "rank", finding->rank);
		json_string(json, "title", finding->title);
		json_seconds(json, "cost", finding->cost);
		json_number(json, "share", ratio(finding->cost, recorded_time(analysis), 0));
		json_place(json, finding->place);
		json_string(json, "evidence", finding->evidence);
		json_string(json, "advice", finding->advice);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_threads(struct json_writer *json, const struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	json_begin_array(json, "threads");
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct thread *thread = &analysis->threads[i];
		const struct location *location = &trace->locations.items[i];
		if (!thread->is_listed)
			continue;
		const struct process *process = process_of(trace, i);
		json_begin_object(json, NULL);
		json_string(json, "name", location->name);
		json_integer(json, "tid", location->tid);
		json_string(json, "process", process->name);
		if (process->rank == NO_RANK)
			json_null(json, "rank");
		else
			json_integer(json, "rank", process->rank);
		json_seconds(json, "time", thread_lifetime(thread));
		json_seconds(json, "running", thread->time_in[THREAD_RUNNING]);
		json_seconds(json, "blocked", thread->time_in[THREAD_BLOCKED]);
		json_seconds(json, "preempted", thread->time_in[THREAD_PREEMPTED]);
		json_unsigned(json, "migrations", thread->migrations);
		json_unsigned(json, "samples", thread->samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_openmp(struct json_writer *json, const struct openmp_results *openmp)
{
	struct efficiencies efficiencies = efficiencies_of(&openmp->times);
	json_begin_object(json, "openmp");
	json_unsigned(json, "threads", openmp->threads);
	json_number(json, "parallel_efficiency", efficiencies.parallel);
	json_number(json, "serialization", efficiencies.serialization);
	json_number(json, "load_balance", efficiencies.load_balance);
	json_number(json, "scheduling", efficiencies.scheduling);
	json_seconds(json, "lock_wait", openmp->lock_wait);
	json_seconds(json, "barrier_wait", openmp->barrier_wait);
	json_seconds(json, "preempted", openmp->preempted);
	json_unsigned(json, "tasks", openmp->tasks);
	json_begin_array(json, "regions");
	array_for_each (region, &openmp->regions) {
		json_begin_object(json, NULL);
		json_string(json, "name", region->name);
		json_place(json, region->place);
		json_unsigned(json, "instances", region->instances);
		json_unsigned(json, "threads", region->threads);
		json_seconds(json, "time", region->time);
		json_number(json, "load_balance", efficiencies_of(&region->times).load_balance);
		json_seconds(json, "barrier_wait", region->barrier_wait);
		json_seconds(json, "lock_wait", region->lock_wait);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "waits");
	array_for_each (wait, &openmp->waits) {
		json_begin_object(json, NULL);
		json_string(json, "kind", wait->kind);
		json_place(json, wait->place);
		json_seconds(json, "time", wait->time);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_request_sizes(struct json_writer *json, const struct file_use *file)
{
	json_begin_array(json, "request_sizes");
	for (unsigned i = 0; i < SIZE_CLASSES; i++) {
		if (!file->requests[i])
			continue;
		json_begin_object(json, NULL);
		if (i == SIZE_CLASSES - 1)
			json_null(json, "up_to");
		else
			json_unsigned(json, "up_to", size_class_limit(i));
		json_unsigned(json, "count", file->requests[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_files(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "files");
	array_for_each (file, &analysis->files) {
		json_begin_object(json, NULL);
		json_string(json, "path", file->path);
		json_unsigned(json, "bytes_read", file->bytes_read);
		json_unsigned(json, "bytes_written", file->bytes_written);
		json_unsigned(json, "reads", file->reads);
		json_unsigned(json, "writes", file->writes);
		json_unsigned(json, "opens", file->opens);
		json_unsigned(json, "failures", file->failures);
		json_unsigned(json, "metadata_calls", file->metadata_calls);
		json_seconds(json, "time", file->time);
		json_seconds(json, "max_latency", file->max_latency);
		put_request_sizes(json, file);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_syscalls(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "syscalls");
	array_for_each (use, &analysis->syscalls) {
		json_begin_object(json, NULL);
		json_string(json, "name", use->name);
		json_unsigned(json, "calls", use->calls);
		json_unsigned(json, "failures", use->failures);
		json_seconds(json, "time", use->time);
		json_seconds(json, "longest", use->longest);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_block_devices(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "block_devices");
	array_for_each (device, &analysis->devices) {
		json_begin_object(json, NULL);
		json_string(json, "path", device->path);
		json_unsigned(json, "bytes_read", device->bytes_read);
		json_unsigned(json, "bytes_written", device->bytes_written);
		json_unsigned(json, "reads", device->reads);
		json_unsigned(json, "writes", device->writes);
		json_unsigned(json, "flushes", device->flushes);
		json_unsigned(json, "failures", device->failures);
		json_unsigned(json, "cancelled", device->cancelled);
		json_seconds(json, "busy_time", device->busy_time);
		json_seconds(json, "mean_latency", device_mean_latency(device));
		json_seconds(json, "max_latency", device->max_latency);
		json_unsigned(json, "bandwidth", device_bandwidth(device));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_user_regions(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "user_regions");
	array_for_each (region, &analysis->user_regions) {
		json_begin_object(json, NULL);
		json_string(json, "name", region->name);
		json_unsigned(json, "instances", region->instances);
		json_unsigned(json, "threads", region->threads);
		json_seconds(json, "time", region->time);
		json_seconds(json, "self_time", region->self_time);
		json_seconds(json, "running", region->running);
		json_seconds(json, "longest", region->longest);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_metrics(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_array(json, "metrics");
	array_for_each (metric, &analysis->metrics) {
		const struct series *series = &analysis->trace->series.items[metric->series];
		json_begin_object(json, NULL);
		json_string(json, "name", series->name);
		json_string(json, "unit", series->unit);
		json_string(json, "description", series->description);
		json_string(json, "location",
			    analysis->trace->locations.items[series->location].name);
		json_string(json, "scope", series->scope);
		json_unsigned(json, "count", metric->count);
		json_number(json, "min", metric->min);
		json_number(json, "mean", metric->sum / (double)metric->count);
		json_number(json, "max", metric->max);
		json_number(json, "last", metric->last);
		json_number(json, "total", metric->total);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_energy(struct json_writer *json, const struct analysis *analysis)
{
	json_begin_object(json, "energy");
	json_number(json, "joules", analysis->energy.joules);
	json_number(json, "mean_watts", analysis->energy.mean_watts);
	json_begin_array(json, "domains");
	array_for_each (use, &analysis->energy.domains) {
		const struct series *series = &analysis->trace->series.items[use->series];
		json_begin_object(json, NULL);
		json_string(json, "name", series->name);
		json_string(json, "description", series->description);
		json_string(json, "host", use->host);
		json_string(json, "scope", series->scope);
		json_number(json, "joules", use->joules);
		json_number(json, "mean_watts", use->mean_watts);
		json_number(json, "peak_watts", use->peak_watts);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_counters(struct json_writer *json, const struct counter_results *counters)
{
	static const char *const kinds[] = { "total", "quotient", "share" };
	static const char *const tables[COUNTER_TABLES] = { "threads", "regions", "functions" };
	json_begin_object(json, "counters");
	json_begin_array(json, "columns");
	array_for_each (column, &counters->columns) {
		json_begin_object(json, NULL);
		json_string(json, "name", column->name);
		json_string(json, "unit", column->unit);
		json_string(json, "kind", kinds[column->kind]);
		json_end_object(json);
	}
	json_end_array(json);
	for (size_t table = 0; table < COUNTER_TABLES; table++) {
		json_begin_array(json, tables[table]);
		array_for_each (row, &counters->tables[table]) {
			json_begin_object(json, NULL);
			json_string(json, "name", row->name);
			json_begin_object(json, "values");
			for (size_t i = 0; i < counters->columns.count; i++)
				json_number(json, counters->columns.items[i].name,
					    counter_value(counters, row, i));
			json_end_object(json);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_end_object(json);
}

void json_analysis(struct json_writer *json, const char *key, const struct analysis *analysis,
		   const struct analysis *baseline)
{
	json_begin_object(json, key);
	put_run(json, analysis);
	put_tracer(json, analysis);
	put_findings(json, analysis);
	json_profile(json, analysis);
	put_threads(json, analysis);
	json_ranks(json, &analysis->mpi);
	json_accelerators(json, &analysis->accelerators);
	json_cpus(json, &analysis->system);
	put_openmp(json, &analysis->openmp);
	json_seconds(json, "paused", analysis->paused);
	put_user_regions(json, analysis);
	put_files(json, analysis);
	put_syscalls(json, analysis);
	put_block_devices(json, analysis);
	put_metrics(json, analysis);
	put_energy(json, analysis);
	put_counters(json, &analysis->counters);
	if (baseline)
		json_baseline(json, analysis, baseline);
	json_end_object(json);
}

static void put_document(FILE *output, const struct analysis *analysis,
			 const struct analysis *baseline)
{
	json_analysis(&(struct json_writer){ .output = output }, NULL, analysis, baseline);
	fputc('\n', output);
}

bool write_json(const struct request *request)
{
	return analyse_and_print(request, put_document);
}
