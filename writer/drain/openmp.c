#include "writer/drain/openmp.h"

#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

#define MAX_TEAM_SIZE 65536

static const struct {
	const char *name;
	enum spool_role role;
} constructs[OMP_CONSTRUCT_COUNT] = {
	[OMP_BARRIER] = { "!$omp barrier", ROLE_BARRIER },
	[OMP_IMPLICIT_BARRIER] = { "!$omp implicit barrier", ROLE_IMPLICIT_BARRIER },
};

/** The teams of one size that one thread forks at one depth. Their members rarely change. */
struct series {
	uint32_t id, size;
	uint64_t instances;
	bool changed;
	uint32_t *members; /**< Thread ids by rank. */
	int *tids;
};

/** One instance of a parallel region. */
struct team {
	uint32_t forker, depth;
	uint32_t node;
	struct site site;
	struct series *series; /**< NULL until a member has told the size. */
	uint64_t instance;
	uint32_t arrived;
};

static struct team *team_find(const struct process *process, uint64_t id)
{
	return table_get_pointer(&process->teams, id, 0);
}

static void fork_team(struct thread *thread, const struct omp_record *record)
{
	struct model *model = thread->model;
	uint64_t time = record->header.time;
	if (!model->parallel_region)
		model->parallel_region = catalog_region(&model->catalog, ROLE_PARALLEL,
							NAMING_BY_SITE, "!$omp parallel");
	struct team *team = team_find(thread->process, record->id);
	team = team ? team : xcalloc(1, sizeof(*team));
	struct site site = process_call_site(thread->process, record->code, time);
	*team = (struct team){ (uint32_t)thread->tid, (uint32_t)thread->scopes.count,
			       catalog_node(&model->catalog, timeline_node(thread),
					    model->parallel_region, site),
			       .site = site };
	table_put(&thread->process->teams, record->id, 0, (uintptr_t)team);
	timeline_open(thread, time,
		      &(struct scope){ SCOPE_FORK,
				       SPOOL_FORK,
				       { record->header.detail },
				       record->id,
				       .node = timeline_node(thread) });
}

static struct series *series_of(struct model *model, const struct team *team, uint32_t size)
{
	uint64_t key = (uint64_t)team->depth << 32 | size;
	struct series *series = table_get_pointer(&model->series, team->forker, key);
	if (series)
		return series;
	series = xcalloc(1, sizeof(*series));
	*series = (struct series){ ++model->series_count, size,
				   .members = xcalloc(size, sizeof(*series->members)),
				   .tids = xcalloc(size, sizeof(*series->tids)) };
	table_put(&model->series, team->forker, key, (uintptr_t)series);
	return series;
}

static void define_members(struct model *model, const struct team *team)
{
	struct series *series = team->series;
	if (series->changed)
		spool_define(model->catalog.spool, SPOOL_TEAM, FIELDS(series->id, team->instance),
			     series->members, series->size * sizeof(*series->members));
	series->changed = false;
}

static void join_team(struct thread *thread, const struct omp_record *record)
{
	struct model *model = thread->model;
	struct team *team = team_find(thread->process, record->id);
	uint32_t rank = record->header.detail;
	if (!team || !record->code || record->code > MAX_TEAM_SIZE)
		return;
	if (!team->series) {
		team->series = series_of(model, team, (uint32_t)record->code);
		team->instance = ++team->series->instances;
	}
	struct series *series = team->series;
	if (rank >= series->size)
		return;
	if (!thread->id)
		thread_define(thread);
	series->changed |= series->members[rank] != thread->id;
	series->members[rank] = thread->id;
	series->tids[rank] = thread->tid;
	if (++team->arrived == series->size)
		define_members(model, team);

	uint64_t time = record->header.time;
	timeline_open(thread, time,
		      &(struct scope){ SCOPE_TEAM,
				       SPOOL_TEAM_BEGIN,
				       { series->id, team->instance },
				       record->id,
				       .node = timeline_node(thread) });
	timeline_enter(thread, time, SCOPE_PARALLEL, record->id, model->parallel_region,
		       team->site);
}

/** The first member's end is everyone's: the others only learn of it when they are next needed. */
static void end_team(struct thread *thread, const struct omp_record *record)
{
	const struct team *team = team_find(thread->process, record->id);
	if (!team || !team->series)
		return;
	define_members(thread->model, team);
	for (uint32_t rank = 0; rank < team->series->size; rank++) {
		struct thread *member = thread_find(thread->model, team->series->tids[rank]);
		if (member)
			timeline_close(member, timeline_find(member, SCOPE_TEAM, record->id),
				       record->header.time);
	}
}

static void join(struct thread *thread, const struct omp_record *record)
{
	timeline_close(thread, timeline_find(thread, SCOPE_FORK, record->id), record->header.time);
	free(team_find(thread->process, record->id));
	table_remove(&thread->process->teams, record->id, 0);
}

static void enter_construct(struct thread *thread, const struct omp_record *record)
{
	struct model *model = thread->model;
	enum omp_construct construct = record->header.detail;
	uint32_t *region = &model->construct_regions[construct];
	if (!*region)
		*region = catalog_region(&model->catalog, constructs[construct].role,
					 NAMING_BY_SITE, constructs[construct].name);
	timeline_enter(thread, record->header.time, SCOPE_CONSTRUCT, construct, *region,
		       process_call_site(thread->process, record->code, record->header.time));
}

void openmp_take_record(struct thread *thread, const struct omp_record *record)
{
	uint32_t detail = record->header.detail;
	switch (record->header.kind) {
	case RECORD_OMP_FORK:
		fork_team(thread, record);
		break;
	case RECORD_OMP_JOIN:
		join(thread, record);
		break;
	case RECORD_OMP_TEAM_BEGIN:
		join_team(thread, record);
		break;
	case RECORD_OMP_TEAM_END:
		end_team(thread, record);
		break;
	case RECORD_OMP_ENTER:
		if (detail < OMP_CONSTRUCT_COUNT)
			enter_construct(thread, record);
		break;
	default:
		timeline_close(thread, timeline_find(thread, SCOPE_CONSTRUCT, detail),
			       record->header.time);
		break;
	}
}

void openmp_forget_teams(struct process *process)
{
	table_for_each (entry, &process->teams)
		free((void *)(uintptr_t)entry->value);
	table_free(&process->teams);
}

void openmp_deinit(struct model *model)
{
	table_for_each (entry, &model->series) {
		struct series *series = (void *)(uintptr_t)entry->value;
		free(series->members);
		free(series->tids);
		free(series);
	}
	table_free(&model->series);
}
