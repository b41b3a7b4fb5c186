#include "writer/drain/core/jit.h"

#include <inttypes.h>

#include "base/clock.h"
#include "writer/symbols/perf_map.h"

#define REREAD_NS (20 * NS_PER_MS)
/* A file's time lags by up to a tick of the kernel. */
#define FILE_TIME_LAG_NS (20 * NS_PER_MS)
#define PYTHON_PREFIX "py::"

struct jit {
	struct perf_map map;
	char *paths[2]; /**< As the process sees it, and as we do once it is gone. */
	uid_t owner;
	uint64_t next_read;
	bool has_complained, is_full;
	struct hash_map unnamed; /**< From an address that the map lacks so far to its number. */
};

/* The last number on a line of /proc/PID/status, which may be NULL. */
static unsigned long last_number(const char *status, const char *label, unsigned long fallback)
{
	const char *line = status ? strstr(status, label) : NULL;
	if (!line)
		return fallback;
	const char *last = memrchr(line, '\t', 1 + strcspn(line + 1, "\n"));
	return last ? strtoul(last, NULL, 10) : fallback;
}

/** On the wall clock. For a process that has ended, the start of the recording stands in. */
static uint64_t start_of(int pid)
{
	struct task_status status;
	if (!task_status_read(pid, pid, &status) && !task_status_read(getpid(), getpid(), &status))
		return 0;
	uint64_t now = clock_read(CLOCK_REALTIME);
	uint64_t age = clock_read(CLOCK_BOOTTIME) - status.start_time;
	return excess(now, age + FILE_TIME_LAG_NS);
}

static struct jit *jit_create(const struct drain_state *state, int pid)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));
	AUTO_FREE char *status = read_text("/proc/%d/status", pid);
	jit->owner = (uid_t)last_number(status, "\nUid:", state->setup.program_user);
	jit->map.process_start = start_of(pid);
	jit->paths[0] = xasprintf("/proc/%d/root/tmp/perf-%lu.map", pid,
				  last_number(status, "\nNSpid:", (unsigned long)pid));
	jit->paths[1] = xasprintf("/tmp/perf-%d.map", pid);
	return jit;
}

static void define_name(struct drain_state *state, uint64_t number, const char *name)
{
	spool_define(state->defs.spool, SPOOL_JIT_NAME, FIELDS(number), name, strlen(name));
}

static void name_earlier_samples(struct drain_state *state, struct jit *jit)
{
	struct hash_map rest = { 0 };
	hash_map_for_each (unnamed, &jit->unnamed) {
		const struct perf_map_entry *entry = perf_map_find(&jit->map, unnamed->key[0]);
		if (entry)
			define_name(state, unnamed->value, entry->name);
		else
			hash_map_put(&rest, unnamed->key[0], 0, unnamed->value);
	}
	hash_map_free(&jit->unnamed);
	jit->unnamed = rest;
}

static void read_map(struct drain_state *state, struct jit *jit)
{
	enum perf_map_status status = PERF_MAP_ABSENT;
	for (size_t i = 0; i < COUNT_OF(jit->paths) && status == PERF_MAP_ABSENT; i++)
		status = perf_map_read(&jit->map, jit->paths[i], jit->owner);
	if (status == PERF_MAP_GROWN || status == PERF_MAP_TOO_LARGE)
		name_earlier_samples(state, jit);
	jit->is_full = status == PERF_MAP_TOO_LARGE;
	if (jit->has_complained || (!jit->is_full && status != PERF_MAP_FOREIGN))
		return;
	jit->has_complained = true;
	if (jit->is_full)
		defs_note(&state->defs,
			  "only the first %zu MiB of %s were read, so later code "
			  "lacks its names; have the runtime list only functions",
			  PERF_MAP_MAX_BYTES / MIB, jit->paths[1]);
	else
		defs_note(&state->defs,
			  "%s was ignored, as it is not a readable, regular file of "
			  "the process's user; remove it",
			  jit->paths[1]);
}

static struct perf_map_entry *find_entry(struct process *process, uint64_t address, uint64_t time)
{
	struct drain_state *state = process->state;
	if (!process->jit)
		process->jit = jit_create(state, process->pid);
	struct jit *jit = process->jit;
	struct perf_map_entry *entry = perf_map_find(&jit->map, address);
	bool is_new_code = !entry && !hash_map_get(&jit->unnamed, address, 0);
	if (jit->is_full || (time < jit->next_read && !is_new_code))
		return entry;
	jit->next_read = time + REREAD_NS;
	read_map(state, jit);
	return perf_map_find(&jit->map, address);
}

struct code_address jit_address(struct process *process, uint64_t address, uint64_t time)
{
	struct drain_state *state = process->state;
	struct perf_map_entry *entry = find_entry(process, address, time);
	uint64_t number = entry ? entry->number : hash_map_get(&process->jit->unnamed, address, 0);
	if (number)
		return (struct code_address){ &state->jit, number };
	number = ++state->jit_name_count;
	if (entry) {
		entry->number = number;
		define_name(state, number, entry->name);
	} else {
		hash_map_put(&process->jit->unnamed, address, 0, number);
		AUTO_FREE char *name = xasprintf("[anon]+0x%" PRIx64, address);
		define_name(state, number, name);
	}
	return (struct code_address){ &state->jit, number };
}

bool jit_mark_trampoline(struct process *process, uint64_t address, uint64_t time)
{
	const struct perf_map_entry *entry = find_entry(process, address, time);
	return entry && strncmp(entry->name, PYTHON_PREFIX, strlen(PYTHON_PREFIX)) == 0 &&
	       address_space_mark_trampolines(process->space, address);
}

void jit_forget_process(struct process *process)
{
	struct jit *jit = process->jit;
	if (!jit)
		return;
	if (jit->unnamed.count && !jit->is_full)
		read_map(process->state, jit);
	perf_map_free(&jit->map);
	hash_map_free(&jit->unnamed);
	for (size_t i = 0; i < COUNT_OF(jit->paths); i++)
		free(jit->paths[i]);
	free(jit);
	process->jit = NULL;
}
