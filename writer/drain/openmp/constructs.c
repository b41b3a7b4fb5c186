/* Constructs as regions, and the dispatch of all OpenMP records. */
#include "writer/drain/openmp/parts.h"

static const struct {
	const char *name;
	enum spool_role role;
} constructs[OMP_CONSTRUCT_COUNT] = {
	[OMP_PARALLEL] = { "!$omp parallel", ROLE_PARALLEL },
	[OMP_LOOP] = { "!$omp for", ROLE_LOOP },
	[OMP_DYNAMIC_LOOP] = { "!$omp for", ROLE_DYNAMIC_LOOP },
	[OMP_SECTIONS] = { "!$omp sections", ROLE_SECTIONS },
	[OMP_SINGLE] = { "!$omp single", ROLE_SINGLE },
	[OMP_WORKSHARE] = { "!$omp workshare", ROLE_OPENMP_CODE },
	[OMP_MASTER] = { "!$omp master", ROLE_MASTER },
	[OMP_BARRIER] = { "!$omp barrier", ROLE_BARRIER },
	[OMP_IMPLICIT_BARRIER] = { "!$omp implicit barrier", ROLE_IMPLICIT_BARRIER },
	[OMP_REDUCTION] = { "!$omp reduction", ROLE_OPENMP_CODE },
	[OMP_CANCEL] = { "!$omp cancel", ROLE_OPENMP_CODE },
	[OMP_TASK] = { "!$omp task", ROLE_TASK },
	[OMP_TASKLOOP] = { "!$omp taskloop", ROLE_OPENMP_CODE },
	[OMP_TASKGROUP] = { "!$omp taskgroup", ROLE_OPENMP_CODE },
	[OMP_TASKGROUP_WAIT] = { "!$omp end taskgroup", ROLE_TASK_WAIT },
	[OMP_TASKWAIT] = { "!$omp taskwait", ROLE_TASK_WAIT },
	[OMP_CRITICAL] = { "!$omp critical", ROLE_CRITICAL },
	[OMP_ATOMIC] = { "!$omp atomic", ROLE_ATOMIC },
	[OMP_ORDERED] = { "!$omp ordered", ROLE_ORDERED },
	[OMP_SET_LOCK] = { "omp_set_lock", ROLE_OPENMP_CALL },
	[OMP_SET_NEST_LOCK] = { "omp_set_nest_lock", ROLE_OPENMP_CALL },
	[OMP_CRITICAL_BLOCK] = { "!$omp critical sblock", ROLE_CRITICAL_BLOCK },
	[OMP_ORDERED_BLOCK] = { "!$omp ordered sblock", ROLE_ORDERED_BLOCK },
};

static struct place enclosing_place(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		const struct scope *scope = &thread->scopes.items[i];
		if (scope->type == SCOPE_CONSTRUCT)
			return scope->place;
	}
	return (struct place){ 0 };
}

struct site site_of_code(struct thread *thread, uint64_t code, uint64_t time)
{
	uint64_t return_address = code & CODE_IS_FUNCTION ? (code & ~CODE_IS_FUNCTION) + 1 : code;
	return process_call_site(thread->process, return_address, time);
}

struct place place_of_code(struct thread *thread, uint64_t code, uint64_t time)
{
	struct site site = site_of_code(thread, code, time);
	if (!site.module || is_openmp_runtime(site.module) || is_tracer(site.module))
		return enclosing_place(thread);
	return (struct place){ site, code & CODE_IS_FUNCTION };
}

uint32_t construct_node(struct model *model, uint32_t parent, enum omp_construct construct,
			struct place place)
{
	uint32_t *region = &model->openmp.regions[construct][place.is_function];
	if (unlikely(!*region))
		*region = catalog_region(&model->catalog, constructs[construct].role,
					 place.is_function ? NAMING_BY_FUNCTION : NAMING_BY_SITE,
					 constructs[construct].name);
	return catalog_node(&model->catalog, parent, *region, place.site);
}

struct scope *construct_open(struct thread *thread, uint64_t time, enum omp_construct construct,
			     struct place place, uint32_t node)
{
	return timeline_open(thread, time,
			     &(struct scope){ SCOPE_CONSTRUCT,
					      SPOOL_ENTER,
					      { node },
					      construct,
					      .node = node,
					      .place = place });
}

struct scope *construct_enter(struct thread *thread, uint64_t time, enum omp_construct construct,
			      struct place place)
{
	uint32_t node = construct_node(thread->model, timeline_node(thread), construct, place);
	return construct_open(thread, time, construct, place, node);
}

struct caller construct_caller(struct thread *thread, uint64_t path, uint64_t time)
{
	static const struct path_rules rules = { is_openmp_runtime, MAX_FRAMES_OF_FREQUENT_CALL };
	return call_path_resolve(thread, path, &rules, time);
}

struct scope *construct_find(struct thread *thread, enum omp_construct construct)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		struct scope *scope = &thread->scopes.items[i];
		if (scope->type != SCOPE_CONSTRUCT)
			continue;
		if (scope->key == construct ||
		    (scope->key == OMP_DYNAMIC_LOOP && construct == OMP_LOOP))
			return scope;
		if (scope->key == OMP_PARALLEL || scope->key == OMP_TASK)
			break;
	}
	return NULL;
}

static bool shares_work(uint64_t construct)
{
	return construct >= OMP_LOOP && construct <= OMP_WORKSHARE;
}

static void enter(struct thread *thread, const struct omp_record *record)
{
	enum omp_construct construct = record->header.detail;
	uint64_t time = record->header.time;
	bool is_barrier = construct == OMP_BARRIER || construct == OMP_IMPLICIT_BARRIER;
	/* These cannot be nested, and gcc's code or a cancellation gives the last one no end. */
	if ((is_barrier || shares_work(construct)) && thread->scopes.count) {
		const struct scope *last = &thread->scopes.items[thread->scopes.count - 1];
		if (last->type == SCOPE_CONSTRUCT && shares_work(last->key))
			timeline_leave(thread, time, 0);
	}
	const struct scope *member = construct == OMP_LOOP ? team_scope(thread) : NULL;
	if (member && member->team->shares_dynamic_loop)
		construct = OMP_DYNAMIC_LOOP;
	struct place place = place_of_code(thread, record->code, time);
	struct caller caller = construct_caller(thread, record->id, time);
	uint32_t node = construct_node(thread->model, caller.node, construct, place);
	construct_open(thread, time, construct, place, node)->anchor = caller.anchor;
}

static bool take_construct_record(struct thread *thread, const struct omp_record *record)
{
	enum omp_construct construct = record->header.detail;
	if (construct >= OMP_CONSTRUCT_COUNT || construct == OMP_PARALLEL || construct == OMP_TASK)
		return false;
	if (record->header.kind == RECORD_OMP_ENTER)
		enter(thread, record);
	else if (record->header.kind == RECORD_OMP_LEAVE)
		timeline_close(thread, construct_find(thread, construct), record->header.time);
	else if (record->header.kind == RECORD_OMP_ACQUIRED)
		lock_acquired(thread, record);
	else
		lock_released(thread, record);
	return true;
}

bool openmp_take_record(struct thread *thread, const struct record *header)
{
	const struct omp_record *record = (const void *)header;
	if (header->size < sizeof(*record))
		return false;
	if (unlikely(thread->openmp.is_hidden_helper) && header->kind != RECORD_OMP_FORK &&
	    !timeline_find(thread, SCOPE_FORK, 0))
		return true;
	switch (header->kind) {
	case RECORD_OMP_FORK:
		if (header->size < sizeof(struct fork_record))
			return false;
		team_fork(thread, (const void *)header);
		return true;
	case RECORD_OMP_UNSEEN_FORK:
		thread->model->openmp.unseen_forks += thread->stream != NULL;
		return true;
	case RECORD_OMP_TEAM_BEGIN:
		team_begin(thread, record);
		return true;
	case RECORD_OMP_JOIN:
		team_join(thread, header->time);
		return true;
	case RECORD_OMP_TASK_CREATE:
		task_create(thread, record);
		return true;
	case RECORD_OMP_TASK_DEPEND:
		if (header->detail >= DEPENDENCE_COUNT)
			return false;
		timeline_event(thread, SPOOL_TASK_DEPEND, header->time,
			       FIELDS(header->detail, record->id));
		return true;
	case RECORD_OMP_TASK_SWITCH:
		task_switch(thread, record);
		return true;
	default:
		return take_construct_record(thread, record);
	}
}

void openmp_report_losses(struct model *model)
{
	catalog_loss(
		&model->catalog, model->openmp.unseen_forks,
		"parallel regions are missing, with all their constructs: LLVM's OpenMP runtime "
		"does not serve lo2s after a hard pause, under OMP_TOOL=disabled or "
		"ThreadSanitizer, "
		"or in a program that is a tool itself; use omp_pause_soft, or record without "
		"those");
	model->openmp.unseen_forks = 0;
}

void openmp_forget_thread(struct thread *thread)
{
	array_free(&thread->openmp.held_locks);
}
