#include "preload/runtime/sites.h"

#include "preload/runtime/ring_pool.h"

#define MAX_PROBES 16

/** A mapping outlives its thread and serves the area's next owner in this process. */
static struct fold_area *mapped_areas[SHM_MAX_FOLD_AREAS];

static struct site *probe(const struct scope_stack *stack, uint64_t key, size_t step)
{
	return &stack->area->sites[(site_home(key) - 1 + step) % (MAX_SITES - 1) + 1];
}

/** Of the places for a key, the one that has been idle for longest. @return NULL without one. */
static struct site *find_idlest(const struct scope_stack *stack, uint64_t key, bool is_bound)
{
	struct site *idlest = NULL;
	for (size_t step = 0; step < MAX_PROBES; step++) {
		struct site *site = probe(stack, key, step);
		if ((site->serial != 0) == is_bound &&
		    (!idlest || site->paid_until < idlest->paid_until))
			idlest = site;
	}
	return idlest;
}

struct site *site_find_or_add(struct scope_stack *stack, uint64_t key)
{
	for (size_t step = 0; step < MAX_PROBES; step++) {
		struct site *site = probe(stack, key, step);
		if (site->key == key)
			return site;
		if (!site->key)
			break;
	}
	/* One that the drain has not heard of holds nothing but its budget. */
	struct site *site = find_idlest(stack, key, false);
	if (site) {
		site->key = key;
		site->paid_until = site->untimed_left = 0;
	}
	return site;
}

bool site_finds_no_outlier(struct scope_stack *stack, struct site *site, uint64_t time,
			   uint64_t end)
{
	const uint64_t *totals = site->totals.values;
	uint64_t mean = totals[TOTAL_COUNT] ? totals[TOTAL_TIME] / totals[TOTAL_COUNT] : time;
	uint64_t usual = min_u64(outlier_limit(mean), stack->long_ns);
	if (totals[TOTAL_COUNT])
		site->usual_ns = usual;
	if (time < usual)
		return true;
	return time < stack->long_ns &&
	       !outlier_budget_admits(&site->outliers_paid_until, end, stack->event_cost);
}

void sites_review_schedule(struct scope_stack *stack, uint64_t now)
{
	const struct fold_schedule *schedule = &library.shm->schedule;
	stack->ns_per_tick = schedule->ns_per_tick;
	stack->long_ns = schedule->long_ns;
	stack->event_cost = schedule->event_cost;
	uint64_t spacing = max_u64(schedule->window_spacing, 1), length = schedule->window_length;
	uint64_t known_start = min_u64(schedule->window_start, now);
	uint64_t start = now - (now - known_start) % spacing;
	if (now - start >= length) {
		stack->window_left = 0;
		/* The drain may change the schedule before then. */
		stack->review_at = min_u64(start + spacing, now + 16 * length);
		return;
	}
	if (start > stack->window_start + length)
		stack->window_left = WINDOW_INSTANCES;
	stack->window_start = start;
	stack->review_at = start + length;
}

bool site_admits_point(struct scope_stack *stack, struct site *site)
{
	uint64_t now = ticks_now();
	if (unlikely(now >= stack->review_at))
		sites_review_schedule(stack, now);
	if (!site)
		return stack->window_left > 0;
	if (site_admits_event(stack, site, now))
		return true;
	site->untimed_left = UNTIMED_INSTANCES;
	return false;
}

static void record_site(struct reservation reservation, const struct scope_stack *stack,
			const struct site *site, enum site_kind kind, uint64_t pause)
{
	*(struct site_record *)reservation.record =
		(struct site_record){ .area = stack->area_index,
				      .site = (uint32_t)(site - stack->area->sites),
				      .serial = site->serial,
				      .pause = (uint32_t)pause,
				      .is_past_first = stack->is_folding };
	level_publish(reservation.level, reservation.record, RECORD_SITE, kind,
		      sizeof(struct site_record));
}

static bool take_area(struct scope_stack *stack)
{
	struct shm *shm = library.shm;
	/* The drain publishes its schedule in each round. */
	if (!shm->schedule.ns_per_tick) {
		shm_wake_drain(shm);
		return false;
	}
	uint32_t count = (uint32_t)min_u64(library.settings.fold_area_count, SHM_MAX_FOLD_AREAS);
	uint32_t index = 0;
	while (index < count && atomic_exchange(&shm->fold_area_is_taken[index], true))
		index++;
	/* Only the drain frees the areas of threads that have ended. */
	if (index > 2 * shm->slots_used)
		shm_wake_drain(shm);
	if (index == count)
		return false;
	if (!mapped_areas[index])
		mapped_areas[index] = shm_map_part(shm_fold_area_offset(&library.settings, index),
						   FOLD_AREA_SIZE);
	if (!mapped_areas[index]) {
		shm->fold_area_is_taken[index] = false;
		return false;
	}
	stack->area = mapped_areas[index];
	stack->area_index = index;
	shm->has_folding = true;
	return true;
}

/** Starts to fold once the process has had its first instances. */
static void count_instances(struct reservation reservation, struct scope_stack *stack)
{
	struct process_state *process = library.process;
	process->instances += INSTANCES_PER_COUNT;
	if (process->instances < library.settings.first_instances || stack->is_folding)
		return;
	if (!stack->area && !take_area(stack))
		return;
	stack->is_folding = true;
	process->is_folding = true;
	record_site(reservation, stack, &stack->area->sites[NO_SITE], 0, 0);
}

static void bind_site(struct reservation reservation, struct scope_stack *stack,
		      const struct open_scope *scope)
{
	struct site *site = site_find(stack, scope->site_key);
	if (!site || site->serial)
		return;
	site->serial = ++stack->serial;
	record_site(reservation, stack, site, scope->kind, pause_in_key(scope->site_key));
}

/** The record commits all open scopes, so none of them needs the site any more. */
static void evict_site(struct reservation reservation, const struct scope_stack *stack,
		       uint64_t key)
{
	struct site *site = find_idlest(stack, key, true);
	if (!site)
		return;
	struct evicted_site_record *record = reservation.record;
	memcpy(&record->site, site, sizeof(*site));
	level_publish(reservation.level, &record->header, RECORD_SITE_EVICTED,
		      (uint32_t)(site - stack->area->sites), sizeof(*record));
	site->serial = 0;
	atomic_thread_fence(memory_order_release);
	memset(&site->totals, 0, sizeof(site->totals));
	site->key = key;
	site->paid_until = site->outliers_paid_until = site->usual_ns = site->untimed_left = 0;
}

void sites_do_what_is_due(struct open_scope *scope)
{
	enum scope_duty duty = scope->due;
	scope->due = DUE_NOTHING;
	struct reservation reservation = record_reserve(sizeof(struct evicted_site_record));
	if (!reservation.record)
		return;
	struct scope_stack *stack = reservation.level->ring.control->scopes;
	/* A signal handler may have come between, and even have forked. */
	if (stack && stack->top == scope) {
		if (duty == DUE_COUNT)
			count_instances(reservation, stack);
		else if (duty == DUE_AREA && take_area(stack))
			record_site(reservation, stack, &stack->area->sites[NO_SITE], 0, 0);
		else if (duty == DUE_BINDING)
			bind_site(reservation, stack, scope);
		else if (duty == DUE_EVICTION)
			evict_site(reservation, stack, scope->site_key);
	}
	level_release(reservation.level);
}
