/* The tasks that a collector samples on a device: a location for each, and one for its metrics. */
#include <inttypes.h>

#include "protocol/collected.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/modules/accelerators/devices.h"
#include "writer/drain/modules/readings.h"
#include "writer/symbols/elf_file.h"

struct device_tasks_run {
	struct hash_map groups; /**< By accelerator and device. */
	struct hash_map tasks;	/**< Those that have not ended. */
};

struct sampled_task {
	struct address_space *space;
	struct spool_stream *samples, *metrics;
};

static uint64_t device_key(struct device_task name)
{
	return (uint64_t)name.accelerator << 32 | name.device;
}

static void map_program(struct address_space *space, int pid, const char *path)
{
	struct stat status;
	struct elf_file file;
	GElf_Ehdr header;
	GElf_Phdr load;
	if (!elf_file_adopt(&file, open_regular_file(path, &status), ELF_C_READ))
		return;
	/* Only the device knows where any other kind of file is loaded. */
	bool is_fixed = gelf_getehdr(file.elf, &header) && header.e_type == ET_EXEC;
	elf_file_for_each_segment (load, &file) {
		if (is_fixed && load.p_type == PT_LOAD && load.p_flags & PF_X)
			address_space_map(space, pid,
					  &(struct mapping){ load.p_vaddr, load.p_filesz,
							     load.p_offset, status.st_dev,
							     status.st_ino, path });
	}
	elf_file_close(&file);
}

static uint32_t group_of(struct drain_state *state, struct device_task name, uint64_t period)
{
	struct hash_map *groups = &state->device_tasks->groups;
	uint32_t group = (uint32_t)hash_map_get(groups, device_key(name), 0);
	if (!group) {
		group = accelerator_define_sampled(state, name.accelerator, name.device, period);
		hash_map_put(groups, device_key(name), 0, group);
	}
	return group;
}

static struct sampled_task *task_create(struct drain_state *state,
					const struct collected_task *begin)
{
	struct device_task name = begin->name;
	struct sampled_task *task = xcalloc(1, sizeof(*task));
	task->space = address_space_create(state->unwinder);
	/* So that what lies outside the program is named by its address. */
	address_space_map(task->space, name.id,
			  &(struct mapping){ .size = UINT64_MAX, .path = "//anon" });
	map_program(task->space, name.id, (const char *)begin->rest);

	uint32_t group = group_of(state, name, begin->number);
	AUTO_FREE char *own =
		xasprintf("%s %" PRIu32 " task %" PRId32,
			  accelerator_terms[name.accelerator].device, name.device, name.id);
	AUTO_FREE char *of_metrics = xasprintf("metrics for %s", own);
	task->samples = location_open(state, LOCATION_STREAM, group, own);
	task->metrics = location_open(state, LOCATION_METRICS, group, of_metrics);
	return task;
}

static void task_destroy(struct drain_state *state, struct sampled_task *task)
{
	if (!task)
		return;
	spool_stream_close(task->samples);
	metric_stream_close(state, task->metrics);
	address_space_destroy(task->space);
	free(task);
}

static void write_sample(struct drain_state *state, struct sampled_task *task, uint64_t time,
			 uint64_t address)
{
	struct frame frame = address_space_locate(task->space, address);
	spool_event(task->samples, SPOOL_SAMPLE, time,
		    FIELDS(defs_node(&state->defs, ROOT_NODE, 0,
				     (struct code_address){ frame.dso, frame.offset })));
}

static void observe(struct drain_state *state, const struct observation *seen)
{
	const struct collected_task *data = (const void *)seen->data;
	struct hash_map *tasks = &state->device_tasks->tasks;
	uint64_t device = device_key(data->name), id = (uint64_t)data->name.id;
	struct sampled_task *task = hash_map_get_pointer(tasks, device, id);
	if (seen->kind == OBSERVED_TASK_BEGIN) {
		task_destroy(state, task);
		hash_map_put(tasks, device, id, (uintptr_t)task_create(state, data));
	} else if (!task) {
		return;
	} else if (seen->kind == OBSERVED_TASK_SAMPLE) {
		write_sample(state, task, seen->time, data->number);
	} else if (seen->kind == OBSERVED_TASK_READING) {
		metric_write(state, task->metrics, readings_metric(state, seen->collected.id),
			     seen->time, (const union metric_value *)data->rest,
			     seen->collected.count);
	} else {
		task_destroy(state, task);
		hash_map_remove(tasks, device, id);
	}
}

static void finish(struct drain_state *state)
{
	hash_map_for_each_pointer (struct sampled_task, task, &state->device_tasks->tasks)
		task_destroy(state, task);
	hash_map_free(&state->device_tasks->tasks);
	hash_map_free(&state->device_tasks->groups);
}

const struct drain_module device_tasks_drain_module = {
	.run_size = sizeof(struct device_tasks_run),
	.observations[OBSERVED_TASK_BEGIN] = observe,
	.observations[OBSERVED_TASK_SAMPLE] = observe,
	.observations[OBSERVED_TASK_READING] = observe,
	.observations[OBSERVED_TASK_END] = observe,
	.finish = finish,
};
