#include "writer/drain/modules/openmp/locks.h"

/* Past these, locks are forgotten; one that is used again gets a new id. */
#define MAX_LOCKS (1 << 18)
#define MAX_HELD_LOCKS 4096
/** Each release searches the held locks. Further simple locks are found in the process's map. */
#define MAX_HELD_SIMPLE_LOCKS 16

/** libgomp has one lock for ordered in each team, and gives it no address. */
static uint64_t lock_address(const struct thread *thread, const struct omp_record *record)
{
	const struct scope *member = record->id ? NULL : team_scope(thread);
	return member ? (uintptr_t)member->team | UINT64_C(1) << 63 : record->id;
}

static struct held_lock *find_held(const struct thread *thread, uint64_t address)
{
	for (size_t i = thread->openmp->held_locks.count; i-- > 0;) {
		if (thread->openmp->held_locks.items[i].address == address)
			return &thread->openmp->held_locks.items[i];
	}
	return NULL;
}

/** The value in that map is the lock's id, then how often it has been acquired. */
static struct held_lock next_acquisition(struct thread *thread, uint64_t address)
{
	struct hash_map *locks = &thread->process->openmp->locks;
	uint64_t entry = hash_map_get(locks, address, 0);
	if (!entry && locks->count >= MAX_LOCKS)
		hash_map_free(locks);
	struct held_lock lock = { .address = address,
				  .id = (uint32_t)(entry >> 32),
				  .order = (uint32_t)entry + 1,
				  .depth = 1 };
	if (!entry)
		lock.id = ++thread->state->openmp->lock_count;
	hash_map_put(locks, address, 0, (uint64_t)lock.id << 32 | lock.order);
	return lock;
}

void lock_acquired(struct thread *thread, const struct omp_record *record)
{
	enum omp_construct construct = record->header.detail;
	uint64_t time = record->header.time, address = lock_address(thread, record);
	struct held_lock *held = construct == OMP_SET_NEST_LOCK ? find_held(thread, address) : NULL;
	if (held) {
		held->depth++;
	} else {
		struct held_lock lock = next_acquisition(thread, address);
		if (thread->openmp->held_locks.count == MAX_HELD_LOCKS)
			thread->openmp->held_locks.count = 0;
		if (construct != OMP_SET_LOCK ||
		    thread->openmp->held_locks.count < MAX_HELD_SIMPLE_LOCKS)
			array_append(&thread->openmp->held_locks, lock);
		timeline_event(thread, SPOOL_LOCK_ACQUIRE, time, FIELDS(lock.id, lock.order));
	}
	const struct scope *waiting = construct_find(thread, construct);
	if (waiting && (construct == OMP_CRITICAL || construct == OMP_ORDERED))
		construct_enter(thread, time,
				construct == OMP_CRITICAL ? OMP_CRITICAL_BLOCK : OMP_ORDERED_BLOCK,
				waiting->directive);
	else if (construct != OMP_ATOMIC)
		timeline_close(thread, waiting, time);
}

/* LLVM's runtime tells of a release afterwards, when the next owner's record may have come already.
 */
void lock_released(struct thread *thread, const struct omp_record *record)
{
	uint64_t time = record->header.time, address = lock_address(thread, record);
	struct held_lock *held = find_held(thread, address);
	if (!held) {
		/* The thread holds many, or an untied task has taken the lock to another thread. */
		uint64_t entry = hash_map_get(&thread->process->openmp->locks, address, 0);
		if (entry)
			timeline_event(thread, SPOOL_LOCK_RELEASE, time,
				       FIELDS(entry >> 32, (uint32_t)entry));
	} else if (--held->depth == 0) {
		timeline_event(thread, SPOOL_LOCK_RELEASE, time, FIELDS(held->id, held->order));
		*held = thread->openmp->held_locks.items[--thread->openmp->held_locks.count];
	}
	timeline_close(thread, construct_find(thread, record->header.detail), time);
}
