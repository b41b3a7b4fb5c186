/*
 * The forking thread decides at the fork whether an instance is tentative, and at the join whether
 * it is folded. A member that has committed a record vetoes that. The members hear of the outcome
 * only when they are next needed, so their records stay tentative until then.
 */
#include "ompt/teams.h"

#include "ompt/emit.h"

#define MAX_TEAMS 1024
#define MAX_PROBES 16
#define KNOWN_JOINS 4
#define KNOWN_OUTCOMES 32

/** What a forking thread tells the members. They read it at each start, so it is one cache line. */
struct team {
	_Alignas(CACHE_LINE) _Atomic uint64_t number;
	uint64_t context;  /**< Of the fork's scope; 0 between two instances. */
	uint64_t instance; /**< The latest. */
	uint64_t joins[KNOWN_JOINS];
	uint32_t folded; /**< A bit for each of the last instances. */
	bool is_tentative;
	_Atomic bool is_vetoed;
};

static struct team teams[MAX_TEAMS];

/** @return NULL before the process folds, and without room. */
static struct team *find_team(uint64_t number, bool may_add)
{
	if (!atomic_load_explicit(&library.process->is_folding, memory_order_relaxed))
		return NULL;
	size_t home = call_path_hash(0, number) >> 32;
	for (size_t step = 0; step < MAX_PROBES; step++) {
		struct team *team = &teams[(home + step) % MAX_TEAMS];
		uint64_t found = atomic_load_explicit(&team->number, memory_order_relaxed);
		if (likely(found == number))
			return team;
		if (!found && !may_add)
			return NULL;
		if (!found && atomic_compare_exchange_strong(&team->number, &found, number))
			return team;
	}
	return NULL;
}

uint64_t omp_team_number(const void *region)
{
	const struct ring_control *control = self.levels[0].ring.control;
	bool has_stack = control && control->scopes && !self.levels[0].busy &&
			 self.epoch == library.process->epoch && !control->scopes->has_forgotten;
	return has_stack ? (uintptr_t)control->scopes->top : (uintptr_t)region;
}

/** The writer must not take a folded instance's members for those of another instance. */
static uint64_t id_in_records(const struct team *team, uint64_t number)
{
	if (!team || !team->is_tentative)
		return number;
	return call_path_hash(number, team->instance) | TEAM_IS_TENTATIVE;
}

void omp_fork(uint64_t number, uint32_t requested_threads, uint64_t code, bool is_dynamic_loop)
{
	if (!recording(DOMAIN_OPENMP))
		return;
	uint64_t call_path = call_path_identify(code, MAX_SENT_STACK);
	struct reservation reservation = record_reserve(sizeof(struct fork_record));
	struct fork_record *record = reservation.record;
	if (!record)
		return;
	struct team *team = find_team(number, true);
	struct scope_opening opening = { .kind = SITE_FORK,
					 .record = RECORD_OMP_FORK,
					 .id = (uintptr_t)team,
					 .key = scope_key_of_call(call_path, code),
					 .choice = team ? fold_choice_of_call(call_path)
							: FOLD_NEVER };
	struct open_scope *scope = scope_open(reservation, &opening);
	if (scope)
		scope->task_context = 0;
	if (team) {
		team->context = scope ? scope->context : 0;
		team->instance++;
		team->folded &= ~(1U << team->instance % KNOWN_OUTCOMES);
		team->is_tentative = scope && scope->site != NO_SITE;
		atomic_store_explicit(&team->is_vetoed, false, memory_order_relaxed);
	}
	record->omp.id = id_in_records(team, number);
	record->omp.code = code;
	record->is_dynamic_loop = is_dynamic_loop;
	record->call_path = call_path;
	scope_append(reservation, scope,
		     record_header(RECORD_OMP_FORK, requested_threads, sizeof(*record),
				   scope_time(scope, RECORD_OMP_FORK)));
	level_release(reservation.level);
}

static void begin_as_forker(struct reservation reservation, uint32_t size)
{
	struct scope_stack *stack = scope_stack_of(reservation);
	struct open_scope *scope = stack && stack->top->kind == SITE_FORK ? stack->top : NULL;
	uint64_t time = record_time(RECORD_OMP_TEAM_BEGIN);
	if (scope)
		scope->waiting_until = ticks_of(time);
	omp_fill(reservation, 0, size);
	scope_append(reservation, scope,
		     record_header(RECORD_OMP_TEAM_BEGIN, 0, sizeof(struct omp_record), time));
	scope_release(reservation, scope);
}

/** Ends the member's last instance as the forking thread has. A worker is in nothing else. */
static void end_last_membership(const struct ring *ring, struct scope_stack *stack)
{
	struct open_scope *member = stack->scopes + 1;
	if (stack->top < member)
		return;
	const struct team *team = member->kind == SITE_MEMBER ? (void *)member->id : NULL;
	uint64_t age = team ? team->instance - member->instance : KNOWN_OUTCOMES;
	/* The forking thread may be writing the next instance's outcome. */
	bool is_folded = age + 1 < KNOWN_OUTCOMES && member->site != NO_SITE &&
			 team->folded >> member->instance % KNOWN_OUTCOMES & 1;
	uint64_t end = stack->top->start;
	if (is_folded && age < KNOWN_JOINS)
		end = max_u64(end, team->joins[member->instance % KNOWN_JOINS]);
	ring->control->commit_flag = NULL;
	if (is_folded)
		scope_add_to_totals(stack, member, end);
	if (!is_folded || !scope_is_tentative(ring, member) || !scope_retract(ring, member))
		ring_commit(ring, 0);
	scope_pop(stack, ring, member, end);
	stack->has_forgotten = false;
	stack->top->context = 0;
}

static void set_up_veto(const struct ring *ring, const struct open_scope *member, struct team *team)
{
	ring->control->commit_flag = &team->is_vetoed;
	if (!member || member->site == NO_SITE)
		atomic_store_explicit(ring->control->commit_flag, true, memory_order_relaxed);
}

static void begin_as_member(struct reservation reservation, uint64_t number, uint32_t rank,
			    uint32_t size)
{
	const struct ring *ring = &reservation.level->ring;
	struct team *team = find_team(number, false);
	if (team && !team->context)
		team = NULL;
	struct scope_stack *stack = scope_stack_of(reservation);
	if (stack)
		end_last_membership(ring, stack);
	bool is_tentative = team && team->is_tentative;
	struct scope_opening opening = { .kind = SITE_MEMBER,
					 .record = RECORD_OMP_TEAM_BEGIN,
					 .id = (uintptr_t)team,
					 .key = team ? team->context : scope_unique_key(),
					 .choice = is_tentative ? FOLD_IF_POSSIBLE : FOLD_NEVER };
	struct open_scope *scope = scope_open(reservation, &opening);
	if (scope && team)
		scope->instance = team->instance;
	if (team && team->is_tentative)
		set_up_veto(ring, scope, team);
	omp_fill(reservation, id_in_records(team, number), size);
	scope_publish(reservation, scope, RECORD_OMP_TEAM_BEGIN, rank, sizeof(struct omp_record));
}

void omp_team_begin(uint64_t number, uint32_t rank, uint32_t size)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return;
	if (rank)
		begin_as_member(reservation, number, rank, size);
	else
		begin_as_forker(reservation, size);
}

static struct open_scope *innermost_fork(struct scope_stack *stack)
{
	if (!stack)
		return NULL;
	struct open_scope *scope = stack->top;
	while (scope > stack->scopes && scope->kind != SITE_FORK)
		scope--;
	return scope->kind == SITE_FORK ? scope : NULL;
}

void omp_join(void)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return;
	struct open_scope *scope = innermost_fork(scope_stack_of(reservation));
	struct team *team = scope ? (void *)scope->id : NULL;
	uint64_t end = team && team->is_tentative ? ticks_now() : 0;
	if (end && atomic_load_explicit(&team->is_vetoed, memory_order_relaxed))
		ring_commit(&reservation.level->ring, 0);
	bool is_folded = scope && scope_close_at(reservation, scope, end);
	if (team) {
		team->context = 0;
		team->joins[team->instance % KNOWN_JOINS] = end;
		team->folded |= (uint32_t)is_folded << team->instance % KNOWN_OUTCOMES;
	}
	if (is_folded)
		level_release(reservation.level);
	else
		omp_commit(reservation, RECORD_OMP_JOIN, 0, 0, 0);
}
