#include "writer/drain/modules/sites.h"

#include <sys/mman.h>

#include "protocol/omp_records.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/timeline.h"

struct bound_site {
	uint64_t serial;
	struct totals_key key;
	bool is_paused;		 /**< Its instances are not recorded. */
	struct fold_totals seen; /**< At the last reading. */
	uint64_t read_at;
	scope_list scopes; /**< The thread's, in an instance that was an event. */
};

struct sites_thread {
	struct fold_area *area; /**< NULL until it folds. */
	uint32_t area_index;
	struct hash_map bound; /**< By the index of the site. */
};

/** Adds what a copy of a site has gained since it was last read. */
static void take_gain(struct thread *thread, struct bound_site *bound, const struct site *site,
		      uint64_t time)
{
	struct fold_totals gain = site->totals;
	for (size_t i = 0; i < TOTALS_SIZE; i++) {
		if (!total_is_sum(i))
			continue;
		gain.values[i] -= min_u64(gain.values[i], bound->seen.values[i]);
		bound->seen.values[i] += gain.values[i];
	}
	const struct budget *budget = &thread->state->budget;
	uint64_t first = max_u64(budget_time(budget, site->first_start), bound->read_at);
	bound->read_at = time;
	if (!bound->is_paused && !thread->state->before_window)
		totals_add(&thread->totals, bound->key, &gain, first,
			   max_u64(first, budget_time(budget, site->last_end)));
}

static bool has_gained(const struct bound_site *bound, const struct fold_totals *totals)
{
	for (size_t i = 0; i < TOTALS_SIZE; i++) {
		if (total_is_sum(i) && totals->values[i] != bound->seen.values[i])
			return true;
	}
	return false;
}

static void read_sites(struct thread *thread, uint64_t time)
{
	hash_map_for_each (entry, &thread->sites->bound) {
		struct bound_site *bound = hash_map_entry_pointer(entry);
		struct site *shared = &thread->sites->area->sites[entry->key[0]], copy;
		memcpy(&copy, shared, sizeof(copy));
		atomic_thread_fence(memory_order_acquire);
		/* A site that has been evicted since has sent its totals in a record. */
		if (shared->serial != bound->serial || !has_gained(bound, &copy.totals))
			continue;
		copy.totals.values[TOTAL_LONGEST] = __atomic_exchange_n(
			&shared->totals.values[TOTAL_LONGEST], 0, __ATOMIC_RELAXED);
		take_gain(thread, bound, &copy, time);
	}
}

static void unbind(struct bound_site *bound)
{
	if (bound)
		array_free(&bound->scopes);
	free(bound);
}

/** A worker hears of a region's end when it is next needed, so it never counts its last one. */
static void count_last_membership(struct thread *thread)
{
	const struct fold_area *area = thread->sites->area;
	uint32_t site = area->history[(area->history_count - 1) % HISTORY_LENGTH] % MAX_SITES;
	const struct bound_site *bound = hash_map_get_pointer(&thread->sites->bound, site, 0);
	if (!thread->is_in_folded_team || !bound || bound->is_paused ||
	    thread->state->before_window)
		return;
	struct fold_totals one = { 0 };
	totals_add_instance(&one, 0);

	array_for_each (scope, &bound->scopes) {
		if (scope->type == SCOPE_CONSTRUCT)
			totals_add(&thread->totals, (struct totals_key){ .node = scope->node },
				   &one, bound->read_at, bound->read_at);
	}
}

static void release_area(struct thread *thread)
{
	struct sites_thread *own = thread->sites;
	if (!own->area)
		return;
	if (!thread->state->are_totals_closed) {
		read_sites(thread, thread->last_time);
		count_last_membership(thread);
	}
	thread->is_in_folded_team = false;
	hash_map_for_each_pointer (struct bound_site, bound, &own->bound)
		unbind(bound);
	hash_map_free(&own->bound);
	/* When the recording ends, the thread may go on. */
	if (!thread->state->is_finishing) {
		madvise(own->area, FOLD_AREA_SIZE, MADV_REMOVE);
		thread->state->setup.shm->fold_area_is_taken[own->area_index] = false;
	}
	own->area = NULL;
}

static void release_at_exec(struct process *process)
{
	release_area(process->threads.items[0]);
}

static bool is_instance(const struct scope *scope, enum site_kind kind)
{
	if (kind == SITE_IO_CALL)
		return scope->type == SCOPE_IO_CALL;
	if (kind == SITE_MPI_CALL)
		return scope->type == SCOPE_MPI_CALL;
	if (kind == SITE_USER_REGION)
		return scope->type == SCOPE_USER;
	bool is_parallel = kind == SITE_FORK || kind == SITE_MEMBER;
	return scope->type == SCOPE_CONSTRUCT && (scope->key == OMP_PARALLEL) == is_parallel &&
	       (scope->key == OMP_TASK) == (kind == SITE_TASK);
}

const struct fold_area *fold_area_of(const struct thread *thread)
{
	return thread->sites->area;
}

bool is_in_pause(const struct process *process, uint64_t request)
{
	if (request == REQUESTED_NOTHING)
		return process->pause != PAUSE_NONE;
	return request != REQUESTED_RESUME || process->pause == PAUSE_FOR_GOOD;
}

static void bind(struct thread *thread, const struct site_record *record)
{
	const struct scope *scope = timeline_innermost(thread);
	/* Where the records of an instance are ignored, so are the totals. */
	if (!scope || !is_instance(scope, record->header.detail))
		return;
	struct bound_site *bound = xcalloc(1, sizeof(*bound));
	*bound = (struct bound_site){ .serial = record->serial,
				      .key = scope->totals,
				      .is_paused = is_in_pause(thread->process, record->pause),
				      .read_at = record->header.time };
	bound->key.node = scope->node;
	if (record->header.detail == SITE_FORK)
		bound->key.operation = FOLDED_FORK;
	array_for_each (open, &thread->scopes)
		array_append(&bound->scopes, *open);
	unbind(hash_map_get_pointer(&thread->sites->bound, record->site, 0));
	hash_map_put(&thread->sites->bound, record->site, 0, (uintptr_t)bound);
	CALL_HOOKS(thread->state, site_bound, thread, scope);
}

static void take_site(struct thread *thread, const void *data)
{
	const struct site_record *record = data;
	const struct drain_setup *setup = &thread->state->setup;
	struct sites_thread *own = thread->sites;
	if (record->area >= setup->settings->fold_area_count || record->site >= MAX_SITES) {
		thread->state->damaged_records++;
		return;
	}
	if (own->area_index != record->area)
		release_area(thread);
	own->area =
		(void *)((char *)setup->shm + shm_fold_area_offset(setup->settings, record->area));
	own->area_index = record->area;
	thread->process->is_folding |= record->is_past_first != 0;
	if (record->site != NO_SITE)
		bind(thread, record);
}

static void take_evicted_site(struct thread *thread, const void *data)
{
	const struct evicted_site_record *record = data;
	uint32_t index = record->header.detail;
	struct bound_site *bound = hash_map_get_pointer(&thread->sites->bound, index, 0);
	if (!bound || bound->serial != record->site.serial)
		return;
	if (has_gained(bound, &record->site.totals))
		take_gain(thread, bound, &record->site, record->header.time);
	hash_map_remove(&thread->sites->bound, index, 0);
	unbind(bound);
	if (totals_are_many(&thread->totals))
		timeline_write_totals(thread, record->header.time, true);
}

/** How many ticks a time lies after an entry of the history, which has only their low bits. */
static int64_t ticks_after(const struct fold_area *area, uint64_t number, uint64_t ticks)
{
	uint64_t entry =
		atomic_load_explicit(&area->history[number % HISTORY_LENGTH], memory_order_relaxed);
	return (int64_t)(history_entry(ticks, MAX_SITES - 1) - entry) >> SITE_BITS;
}

/** @return NO_SITE also where the thread has overwritten that part of its history. */
static uint32_t site_at(const struct budget *budget, const struct fold_area *area, uint64_t time)
{
	uint64_t ticks = budget_ticks(budget, time), count = area->history_count;
	uint64_t oldest = excess(count, HISTORY_LENGTH), low = oldest, high = count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (ticks_after(area, middle, ticks) >= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == oldest)
		return NO_SITE;
	uint64_t entered = budget_time(budget, ticks - (uint64_t)ticks_after(area, low - 1, ticks));
	uint32_t site = area->history[(low - 1) % HISTORY_LENGTH] % MAX_SITES;
	bool is_overwritten = area->history_count - (low - 1) >= HISTORY_LENGTH;
	/* A long instance is an event, and an idle worker has yet to hear that its team has ended.
	 */
	return is_overwritten || time >= entered + budget->long_time ? NO_SITE : site;
}

static bool needs_site(const struct observation *seen)
{
	return seen->event_set != CPU_WIDE_EVENT_SET &&
	       (seen->kind == OBSERVED_SAMPLE || seen->kind == OBSERVED_BLOCK ||
		seen->kind == OBSERVED_PREEMPTION || seen->kind == OBSERVED_PAGE_FAULT ||
		seen->kind == OBSERVED_WAIT);
}

/** As early as possible, as a busy thread goes round its history in milliseconds. */
static void look_up_site(struct drain_state *state, struct observation *seen)
{
	if (seen->site || !needs_site(seen))
		return;
	const struct thread *thread = thread_find(state, seen->tid);
	if (thread && thread->sites->area)
		seen->site =
			(uint16_t)(site_at(&state->budget, thread->sites->area, seen->time) + 1);
}

static void enter_folded_scopes(struct drain_state *state, const struct observation *seen)
{
	const struct thread *thread = thread_find(state, seen->tid);
	if (!thread || !thread->sites->area)
		return;
	uint32_t site = seen->site ? seen->site - 1U
				   : site_at(&state->budget, thread->sites->area, seen->time);
	const struct bound_site *bound = hash_map_get_pointer(&thread->sites->bound, site, 0);
	if (bound)
		state->folded_scopes = &bound->scopes;
}

static void read_all_sites(struct drain_state *state)
{
	for_each_thread (thread, state)
		read_sites(thread, state->time);
}

const struct drain_module sites_drain_module = {
	.thread_size = sizeof(struct sites_thread),
	.records[RECORD_SITE] = TAKE_WITH_DETAIL(take_site, struct site_record, SITE_KIND_COUNT),
	.records[RECORD_SITE_EVICTED] =
		TAKE_WITH_DETAIL(take_evicted_site, struct evicted_site_record, MAX_SITES),
	.observations[OBSERVED_SAMPLE] = enter_folded_scopes,
	.observations[OBSERVED_PAGE_FAULT] = enter_folded_scopes,
	.observations[OBSERVED_WAIT] = enter_folded_scopes,
	.observations[OBSERVED_BLOCK] = enter_folded_scopes,
	.observations[OBSERVED_PREEMPTION] = enter_folded_scopes,
	.preview = look_up_site,
	.exec = release_at_exec,
	.thread_exit = release_area,
	.before_window_opens = read_all_sites,
	.checkpoint = read_all_sites,
};
