#include "writer/drain/residents.h"

#include "writer/drain/jit.h"
#include "writer/drain/tasks.h"

/** A task still runs for a while after the record of its end. */
#define AFTERLIFE_NS NS_PER_S
/** For a task whose end no record has told. */
#define RECHECK_NS (30 * NS_PER_S)
/** The drain lags behind the records by less than this. */
#define LAG_NS (2 * NS_PER_S)

static struct resident *find(const struct model *model, int tid)
{
	return hash_map_get_pointer(&model->cpus.residents, (uint64_t)tid, 0);
}

static void forget(struct model *model, struct resident *resident)
{
	struct household *household = resident->household;
	hash_map_remove(&model->cpus.residents, (uint64_t)resident->tid, 0);
	free(resident);
	if (--household->residents)
		return;
	jit_forget_process(model, &household->process);
	address_space_destroy(household->process.space);
	free(household);
}

static void rename_resident(struct resident *resident, const char *name)
{
	struct household *household = resident->household;
	if (!strcmp(resident->name, name))
		return;
	snprintf(resident->name, sizeof(resident->name), "%s", name);
	resident->node = 0;
	if (resident->tid != household->process.pid)
		return;
	memcpy(household->process.name, resident->name, sizeof(resident->name));
	household->node = 0;
}

static struct resident *add(struct model *model, struct household *household, int tid,
			    const char *name, uint64_t time)
{
	struct resident *resident = xcalloc(1, sizeof(*resident));
	*resident = (struct resident){ household, tid, .next_check = time + RECHECK_NS };
	household->residents++;
	rename_resident(resident, name);
	struct resident *former = find(model, tid);
	if (former)
		forget(model, former);
	hash_map_put(&model->cpus.residents, (uint64_t)tid, 0, (uintptr_t)resident);
	return resident;
}

/** @param parent NULL for a process that no fork has told of. */
static struct household *household_create(struct model *model, int pid,
					  const struct household *parent)
{
	struct household *household = xcalloc(1, sizeof(*household));
	household->process.pid = pid;
	household->process.space = parent ? address_space_clone(parent->process.space)
					  : address_space_create(model->unwinder);
	household->unread_pid = parent ? parent->unread_pid : pid;
	return household;
}

static struct resident *find_or_add(struct model *model, struct household *household, int pid,
				    int tid, uint64_t time)
{
	struct resident *resident = find(model, tid);
	if (resident && resident->household->process.pid == pid)
		return resident;
	struct task_status status;
	const char *name = household ? household->process.name : "unknown";
	if (task_status_read(pid, tid, &status))
		name = status.name;
	return add(model, household ? household : household_create(model, pid, NULL), tid, name,
		   time);
}

struct resident *resident_get(struct model *model, int pid, int tid, uint64_t time)
{
	struct resident *first = find_or_add(model, NULL, pid, pid, time);
	return tid == pid ? first : find_or_add(model, first->household, pid, tid, time);
}

void residents_list_processes(struct model *model, uint64_t time)
{
	id_list pids = { 0 };
	list_processes(&pids);
	array_for_each (pid, &pids)
		resident_get(model, *pid, *pid, time);
	array_free(&pids);
}

static uint32_t task_node(struct model *model, uint32_t parent, const char *name, int id)
{
	char text[TASK_NAME_SIZE + 16];
	snprintf(text, sizeof(text), "%s (%d)", name, id);
	return catalog_node(&model->catalog, parent, catalog_passing_region(&model->catalog, text),
			    (struct site){ 0 });
}

uint32_t resident_node(struct model *model, struct resident *resident)
{
	struct household *household = resident->household;
	if (!household->node)
		household->node = task_node(model, ROOT_NODE, household->process.name,
					    household->process.pid);
	if (!resident->node || resident->parent_node != household->node)
		resident->node = task_node(model, household->node, resident->name, resident->tid);
	resident->parent_node = household->node;
	return resident->node;
}

/** Another name suggests an exec that the drain has yet to reach, and so other mappings. */
static bool read_mappings(struct household *household, const struct resident *from,
			  bool whatever_its_name)
{
	struct task_status status;
	return task_status_read(from->household->process.pid, from->tid, &status) &&
	       !status.exiting && (whatever_its_name || !strcmp(status.name, from->name)) &&
	       address_space_load(household->process.space, from->tid);
}

struct process *resident_process(struct model *model, const struct resident *resident,
				 uint64_t time)
{
	struct household *household = resident->household;
	struct process *process = &household->process;
	if (likely(!household->unread_pid))
		return process;
	if (!household->first_try)
		household->first_try = time;
	bool is_last_try = time > household->first_try + LAG_NS;
	/* A forked child that is gone had the mappings of its parent. */
	const struct resident *origin = find(model, household->unread_pid);
	if (read_mappings(household, resident, is_last_try) ||
	    (origin && origin->household != household && !strcmp(origin->name, process->name) &&
	     read_mappings(household, origin, false)) ||
	    is_last_try)
		household->unread_pid = 0;
	return process;
}

static void observe_fork(struct model *model, const struct observation *seen)
{
	const struct resident *creator =
		seen->parent.pid > 0 && seen->parent.tid > 0
			? resident_get(model, seen->parent.pid, seen->parent.tid, seen->time)
			: NULL;
	if (!creator)
		return;
	struct household *household = creator->household;
	if (seen->pid != seen->parent.pid)
		household = household_create(model, seen->pid, household);
	add(model, household, seen->tid, creator->name, seen->time);
}

static void observe_exec(struct model *model, struct household *household)
{
	jit_forget_process(model, &household->process);
	address_space_destroy(household->process.space);
	household->process.space = address_space_create(model->unwinder);
	household->unread_pid = 0;
}

void residents_observe(struct model *model, const struct observation *seen)
{
	if (seen->kind == OBSERVED_FORK) {
		observe_fork(model, seen);
		return;
	}
	struct resident *resident = resident_get(model, seen->pid, seen->tid, seen->time);
	if (seen->kind == OBSERVED_EXIT) {
		resident->next_check = seen->time + AFTERLIFE_NS;
	} else if (seen->kind == OBSERVED_MAPPING) {
		struct mapping mapping = mapping_of(seen);
		address_space_map(resident->household->process.space, seen->pid, &mapping);
	} else if (seen->kind == OBSERVED_NAME || seen->kind == OBSERVED_EXEC) {
		rename_resident(resident, (const char *)seen->data);
		if (seen->kind == OBSERVED_EXEC)
			observe_exec(model, resident->household);
	}
}

void residents_forget_ended(struct model *model, uint64_t time)
{
	ARRAY(struct resident *) ended = { 0 };
	hash_map_for_each (entry, &model->cpus.residents) {
		struct resident *resident = (void *)(uintptr_t)entry->value;
		if (time < resident->next_check)
			continue;
		if (time == UINT64_MAX ||
		    !task_exists(resident->household->process.pid, resident->tid))
			array_append(&ended, resident);
		else
			resident->next_check = time + RECHECK_NS;
	}
	array_for_each (resident, &ended)
		forget(model, *resident);
	array_free(&ended);
}
