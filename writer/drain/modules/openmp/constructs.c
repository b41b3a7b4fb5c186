#include "writer/drain/modules/openmp/constructs.h"

#include "writer/drain/core/tasks.h"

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
	[OMP_TASKLOOP] = { TASKLOOP_NAME, ROLE_OPENMP_CODE },
	[OMP_TASKGROUP] = { "!$omp taskgroup", ROLE_OPENMP_CODE },
	[OMP_TASKGROUP_WAIT] = { "!$omp end taskgroup", ROLE_TASK_WAIT },
	[OMP_TASKWAIT] = { "!$omp taskwait", ROLE_TASK_WAIT },
	[OMP_CRITICAL] = { "!$omp critical", ROLE_CRITICAL },
	[OMP_ATOMIC] = { "!$omp atomic", ROLE_ATOMIC },
	[OMP_ORDERED] = { "!$omp ordered", ROLE_ORDERED },
	[OMP_SET_LOCK] = { SET_LOCK_NAME, ROLE_OPENMP_CALL },
	[OMP_SET_NEST_LOCK] = { SET_NEST_LOCK_NAME, ROLE_OPENMP_CALL },
	[OMP_CRITICAL_BLOCK] = { "!$omp critical sblock", ROLE_CRITICAL_BLOCK },
	[OMP_ORDERED_BLOCK] = { "!$omp ordered sblock", ROLE_ORDERED_BLOCK },
};

struct scope *team_scope(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		if (thread->scopes.items[i].type == SCOPE_TEAM)
			return &thread->scopes.items[i];
	}
	return NULL;
}

static struct directive enclosing_directive(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		const struct scope *scope = &thread->scopes.items[i];
		if (scope->type == SCOPE_CONSTRUCT)
			return scope->directive;
	}
	return (struct directive){ 0 };
}

struct code_address address_of_code(struct thread *thread, uint64_t code, uint64_t time)
{
	uint64_t return_address = code & CODE_IS_FUNCTION ? (code & ~CODE_IS_FUNCTION) + 1 : code;
	return process_call_address(thread->process, return_address, time);
}

struct directive directive_of_code(struct thread *thread, uint64_t code, uint64_t time)
{
	struct code_address address = address_of_code(thread, code, time);
	if (!address.dso || is_openmp_runtime(address.dso) || is_tracer(address.dso))
		return enclosing_directive(thread);
	return (struct directive){ address, code & CODE_IS_FUNCTION };
}

uint32_t construct_node(struct drain_state *state, uint32_t parent, enum omp_construct construct,
			struct directive directive)
{
	uint32_t *region = &state->openmp->regions[construct][directive.is_function];
	if (unlikely(!*region))
		*region =
			defs_region(&state->defs, constructs[construct].role,
				    directive.is_function ? NAMING_BY_FUNCTION : NAMING_BY_ADDRESS,
				    constructs[construct].name);
	return defs_node(&state->defs, parent, *region, directive.address);
}

struct scope *construct_open(struct thread *thread, uint64_t time, enum omp_construct construct,
			     struct directive directive, uint32_t node)
{
	struct scope scope = {
		.type = SCOPE_CONSTRUCT,
		.opening = SPOOL_ENTER,
		.fields = { node },
		.key = construct,
		.node = node,
		.region = thread->state->openmp->regions[construct][directive.is_function],
		.has_body = construct == OMP_PARALLEL || construct == OMP_TASK,
		.ends_with_frame = construct == OMP_SINGLE,
		.directive = directive
	};
	return timeline_open(thread, time, &scope);
}

struct scope *construct_enter(struct thread *thread, uint64_t time, enum omp_construct construct,
			      struct directive directive)
{
	uint32_t node = construct_node(thread->state, timeline_node(thread), construct, directive);
	return construct_open(thread, time, construct, directive, node);
}

struct caller construct_caller(struct thread *thread, uint64_t call_path, uint64_t time)
{
	static const struct call_path_rules rules = { is_openmp_runtime,
						      MAX_FRAMES_OF_FREQUENT_CALL };
	return call_path_resolve(thread, call_path, &rules, time);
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
		if (scope->has_body)
			break;
	}
	return NULL;
}

static bool ends_innermost(const struct thread *thread, enum omp_construct construct)
{
	if (!thread->scopes.count)
		return false;
	const struct scope *last = &thread->scopes.items[thread->scopes.count - 1];
	return last->type == SCOPE_CONSTRUCT && omp_ends_worksharing(last->key, construct);
}

/** LLVM's runtime then gives none, or one of its own. No tail call begins a critical section. */
static bool has_lost_code(struct thread *thread, const struct omp_record *record)
{
	if (!record->code || record->header.detail != OMP_CRITICAL)
		return !record->code;
	struct dso *dso = address_of_code(thread, record->code, record->header.time).dso;
	return dso && is_openmp_runtime(dso);
}

void construct_begin(struct thread *thread, const struct omp_record *record)
{
	enum omp_construct construct = record->header.detail;
	uint64_t time = record->header.time;

	/* These cannot be nested, and gcc's code or a cancellation gives the last one no end. */
	if (ends_innermost(thread, construct))
		timeline_leave(thread, time, 0);
	const struct scope *member = construct == OMP_LOOP ? team_scope(thread) : NULL;
	if (member && member->team->shares_dynamic_loop)
		construct = OMP_DYNAMIC_LOOP;
	struct directive directive = directive_of_code(thread, record->code, time);
	struct caller caller = construct_caller(thread, record->id, time);
	if (caller.call_path && caller.call_path->count && unlikely(has_lost_code(thread, record)))
		directive = (struct directive){ .address = { caller.call_path->frames[0].dso,
							     caller.call_path->frames[0].offset } };
	uint32_t node = construct_node(thread->state, caller.node, construct, directive);
	struct scope *scope = construct_open(thread, time, construct, directive, node);
	scope->entry_frame = caller.entry_frame;
}
