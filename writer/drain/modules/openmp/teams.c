#include "writer/drain/modules/openmp/teams.h"

#include "writer/drain/core/locations.h"

#define MAX_TEAM_SIZE CREATOR_BY_THREAD

/* The second keys in a process's map of teams. */
#define BY_ID 0
#define BY_FORKER(depth) ((uint64_t)(depth) + 1)

struct member {
	uint32_t thread_id;
	int tid;
	uint64_t instance; /**< The last that it has arrived in. */
};

/** A team's instances of one size. Their members rarely change, and are spooled only then. */
struct series {
	uint32_t id, size;
	uint64_t instance;
	bool changed;
	struct member *members; /**< By rank. */
};

void task_destroy(struct task *task)
{
	if (task)
		free(task->regions.items);
	free(task);
}

/** libgomp drops cancelled tasks without a word. */
static void tasks_forget(struct team *team)
{
	if (!team->tasks.count)
		return;
	hash_map_for_each_pointer (struct task, task, &team->tasks)
		task_destroy(task);
	hash_map_free(&team->tasks);
}

static struct team *reuse_team(struct thread *thread)
{
	struct hash_map *teams = &thread->process->openmp->teams;
	uint64_t depth = BY_FORKER(thread->scopes.count);
	struct team *team = hash_map_get_pointer(teams, (uint64_t)thread->tid, depth);
	if (unlikely(!team)) {
		team = xcalloc(1, sizeof(*team));
		hash_map_put(teams, (uint64_t)thread->tid, depth, (uintptr_t)team);
	}
	team->series = NULL;
	team->arrived = team->defined = 0;
	team->shares_dynamic_loop = false;
	return team;
}

/** For `target nowait`, a thread of LLVM's runtime forks a team that lasts to the exit. */
static bool is_forked_by_runtime(struct thread *thread, const struct team *team,
				 const struct call_path *call_path, const struct omp_record *record)
{
	if (likely(team->directive.address.dso) || thread->scopes.count || !call_path ||
	    call_path->truncated || call_path_has_program(call_path))
		return false;
	return is_openmp_runtime(address_of_code(thread, record->code, record->header.time).dso);
}

void team_fork(struct thread *thread, const void *data)
{
	const struct fork_record *record = data;
	uint64_t time = record->omp.header.time, id = record->omp.id;
	static const struct call_path_rules rules = { is_openmp_runtime, MAX_FRAMES };
	struct directive directive = directive_of_code(thread, record->omp.code, time);
	struct caller caller = call_path_resolve(thread, record->call_path, &rules, time);
	struct hash_map *teams = &thread->process->openmp->teams;
	struct team *team = reuse_team(thread);
	if (team->id != id && hash_map_get_pointer(teams, team->id, BY_ID) == team)
		hash_map_remove(teams, team->id, BY_ID);
	hash_map_put(teams, id, BY_ID, (uintptr_t)team);
	team->id = id;
	team->shares_dynamic_loop = record->is_dynamic_loop;
	team->directive = directive;
	team->base_node = caller.node;
	team->entry_frame = caller.entry_frame;
	team->is_hidden = is_forked_by_runtime(thread, team, caller.call_path, &record->omp);
	if (unlikely(team->is_hidden)) {
		thread->openmp->is_hidden_helper = true;
		return;
	}
	struct scope scope = { .type = SCOPE_FORK,
			       .opening = SPOOL_FORK,
			       .fields = { record->omp.header.detail },
			       .node = timeline_node(thread),
			       .team = team };
	timeline_open(thread, time, &scope);
}

static struct series *next_instance(struct drain_state *state, struct team *team, uint32_t size)
{
	struct series *series = hash_map_get_pointer(&team->series_by_size, size, 0);
	if (unlikely(!series)) {
		series = xcalloc(1, sizeof(*series));
		series->id = ++state->openmp->series_count;
		series->size = size;
		series->members = xcalloc(size, sizeof(*series->members));
		hash_map_put(&team->series_by_size, size, 0, (uintptr_t)series);
	}
	series->instance++;
	return series;
}

/** Of a team that is not complete, spools the members that have arrived. */
static void define_members(struct drain_state *state, struct team *team)
{
	struct series *series = team->series;
	if (!series || !series->changed || team->defined == team->arrived)
		return;
	AUTO_FREE uint32_t *ids = xcalloc(series->size, sizeof(*ids));
	size_t count = 0;
	for (uint32_t rank = 0; rank < series->size; rank++) {
		if (series->members[rank].instance == series->instance)
			ids[count++] = series->members[rank].thread_id;
	}
	spool_define(state->defs.spool, SPOOL_TEAM, FIELDS(series->id, series->instance), ids,
		     count * sizeof(*ids));
	team->defined = team->arrived;
	series->changed = count < series->size;
}

static struct scope *add_member(struct thread *thread, struct team *team, uint32_t rank,
				uint32_t size, uint64_t time)
{
	if (!team->series)
		team->series = next_instance(thread->state, team, size);
	struct series *series = team->series;
	if (rank >= series->size)
		return NULL;
	if (unlikely(!thread->id))
		thread_define(thread);
	series->changed |= series->members[rank].thread_id != thread->id;
	series->members[rank] = (struct member){ thread->id, thread->tid, series->instance };
	if (++team->arrived == series->size)
		define_members(thread->state, team);
	struct scope scope = { .type = SCOPE_TEAM,
			       .opening = SPOOL_TEAM_BEGIN,
			       .fields = { series->id, series->instance },
			       .key = rank,
			       .node = timeline_node(thread),
			       .team = team };
	return timeline_open(thread, time, &scope);
}

void team_begin(struct thread *thread, const void *data)
{
	const struct omp_record *record = data;
	uint32_t rank = record->header.detail;
	uint64_t time = record->header.time;
	struct team *team = NULL;
	if (rank) {
		team = hash_map_get_pointer(&thread->process->openmp->teams, record->id, BY_ID);
		/* A worker is in nothing else, unless the join of its last region was lost. */
		timeline_close_from(thread, 0, time);
		thread->openmp->is_hidden_helper = team && team->is_hidden;
		thread->is_in_folded_team = !team && record->id & TEAM_IS_TENTATIVE;
	} else {
		const struct scope *fork = timeline_innermost(thread);
		team = fork && fork->type == SCOPE_FORK ? fork->team : NULL;
	}
	uint64_t size = record->code;
	if (!team || team->is_hidden || !size || size > MAX_TEAM_SIZE)
		return;
	if (!add_member(thread, team, rank, (uint32_t)size, time))
		return;
	uint32_t node =
		construct_node(thread->state, team->base_node, OMP_PARALLEL, team->directive);
	struct scope *region = construct_open(thread, time, OMP_PARALLEL, team->directive, node);
	if (!rank)
		region->entry_frame = team->entry_frame;
}

void team_join(struct thread *thread, const void *data)
{
	uint64_t time = ((const struct record *)data)->time;
	const struct scope *fork = timeline_find(thread, SCOPE_FORK, 0);
	if (!fork)
		return;
	struct team *team = fork->team;
	timeline_close(thread, fork, time);
	tasks_forget(team);
	if (!team->series)
		return;
	define_members(thread->state, team);
	for (uint32_t rank = 1; rank < team->series->size; rank++) {
		struct thread *worker = thread_find(thread->state, team->series->members[rank].tid);
		if (worker && worker->scopes.count && worker->scopes.items[0].team == team)
			timeline_close_from(worker, 0, time);
	}
}

struct scope *team_scope_for_task(struct thread *thread, uint64_t time)
{
	struct scope *scope = team_scope(thread);
	return scope ? scope : add_member(thread, reuse_team(thread), 0, 1, time);
}

uint32_t team_creator(const struct thread *thread, const struct scope *member)
{
	const struct team *team = member->team;
	bool is_complete = team->series && team->arrived >= team->series->size;
	return is_complete ? (uint32_t)member->key : CREATOR_BY_THREAD + thread->id;
}

void teams_define_incomplete(const struct process *process)
{
	hash_map_for_each (entry, &process->openmp->teams) {
		if (entry->key[1] != BY_ID)
			define_members(process->state, hash_map_entry_pointer(entry));
	}
}

static void team_destroy(struct team *team)
{
	hash_map_for_each_pointer (struct series, series, &team->series_by_size) {
		free(series->members);
		free(series);
	}
	hash_map_free(&team->series_by_size);
	tasks_forget(team);
	hash_map_free(&team->tasks);
	free(team);
}

void teams_forget(struct process *process)
{
	teams_define_incomplete(process);
	hash_map_for_each (entry, &process->openmp->teams) {
		if (entry->key[1] != BY_ID)
			team_destroy(hash_map_entry_pointer(entry));
	}
	hash_map_free(&process->openmp->teams);
}
