/* The tables of system mode, as text and as JSON. */
#include "report/formats/json.h"
#include "report/formats/text.h"

enum {
	MOST_CPUS = 32
};

static int compare_busy(const void *left, const void *right)
{
	const struct cpu_use *a = left, *b = right;
	return descending(a->busy, b->busy);
}

static void put_cpu_rows(const struct terminal *terminal, const struct cpu_results *results)
{
	ARRAY(struct cpu_use) cpus = { 0 };
	bool has_hosts = false;
	array_for_each (cpu, &results->cpus) {
		array_append(&cpus, *cpu);
		has_hosts |= strcmp(cpu->host, results->cpus.items->host) != 0;
	}
	if (cpus.count > MOST_CPUS)
		array_sort(&cpus, compare_busy);
	put_heading(terminal, "CPUs");
	put_row(terminal, "CPU", "%6s %9s %9s %10s %10s  ", "share", "busy", "idle", "turns",
		"samples");
	for (size_t i = 0; i < min_u64(cpus.count, MOST_CPUS); i++) {
		const struct cpu_use *cpu = &cpus.items[i];
		AUTO_FREE char *name = xasprintf("%d%s%s", cpu->number, has_hosts ? " of " : "",
						 has_hosts ? cpu->host : "");
		put_row(terminal, name, "%6s %9s %9s %10s %10s  ",
			say_share(ratio(cpu->busy, cpu->time, 0)).text, say_time(cpu->busy).text,
			say_time(cpu->idle).text, say_count(cpu->turns).text,
			say_count(cpu->samples).text);
	}
	put_rest(terminal, cpus.count, MOST_CPUS);
	array_free(&cpus);
}

void put_cpus(const struct terminal *terminal, const struct analysis *analysis)
{
	const struct cpu_results *results = &analysis->system;
	if (results->cpus.count)
		put_cpu_rows(terminal, results);
	if (!results->processes.count)
		return;
	put_heading(terminal, "Processes on the CPUs");
	put_row(terminal, "process", "%9s %10s %10s  ", "time", "turns", "samples");
	for (size_t i = 0; i < min_u64(results->processes.count, MOST_ROWS); i++) {
		const struct process_use *process = &results->processes.items[i];
		put_row(terminal, process->name, "%9s %10s %10s  ", say_time(process->time).text,
			say_count(process->turns).text, say_count(process->samples).text);
	}
	put_rest(terminal, results->processes.count, MOST_ROWS);
}

void json_cpus(struct json_writer *json, const struct cpu_results *results)
{
	json_begin_array(json, "cpu_use");
	array_for_each (cpu, &results->cpus) {
		json_begin_object(json, NULL);
		json_integer(json, "cpu", cpu->number);
		json_string(json, "host", cpu->host);
		json_seconds(json, "time", cpu->time);
		json_seconds(json, "busy", cpu->busy);
		json_seconds(json, "idle", cpu->idle);
		json_unsigned(json, "turns", cpu->turns);
		json_unsigned(json, "samples", cpu->samples);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "cpu_processes");
	array_for_each (process, &results->processes) {
		json_begin_object(json, NULL);
		json_string(json, "name", process->name);
		json_seconds(json, "time", process->time);
		json_unsigned(json, "turns", process->turns);
		json_unsigned(json, "samples", process->samples);
		json_end_object(json);
	}
	json_end_array(json);
}
