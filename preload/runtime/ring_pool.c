#include "preload/runtime/ring_pool.h"

#include "preload/runtime/objects.h"

/** A mapping outlives its thread and serves the slot's next owner. The slot guards its entry. */
static char *mapped_rings[SHM_MAX_SLOTS];

/* libc's own: a thread sanitizer would take a mutex that is never unlocked for a fault. */
static int (*try_mutex)(pthread_mutex_t *mutex);
static int (*repair_mutex)(pthread_mutex_t *mutex);
static int (*unlock_mutex)(pthread_mutex_t *mutex);

bool ring_pool_init(void)
{

	try_mutex = libc_symbol("pthread_mutex_trylock");
	repair_mutex = libc_symbol("pthread_mutex_consistent");
	unlock_mutex = libc_symbol("pthread_mutex_unlock");
	return try_mutex && repair_mutex && unlock_mutex;
}

/*
 * mremap from size 0 maps a shared page again, with what follows it in the file; the last page of
 * that is the start of the next step.
 */
void *shm_map_part(uint64_t offset, uint64_t size)
{
	/* After mlockall, every step would otherwise fill all that it spans. */
	sys(munlock, library.shm, SHM_ALIGNMENT);
	long known_page = (long)library.shm;
	bool is_temporary = false;
	for (uint64_t stride = 1024 * MIB; stride >= SHM_ALIGNMENT;) {
		uint64_t step = min_u64(stride, offset);
		uint64_t kept = step == offset ? size : SHM_ALIGNMENT;
		long span = sys(mremap, known_page, 0, step + kept, MREMAP_MAYMOVE);
		if (span < 0) {
			/* A limit on the address space may leave room for shorter steps. */
			stride = step / 2 / SHM_ALIGNMENT * SHM_ALIGNMENT;
			continue;
		}
		sys(munmap, span, step);
		if (is_temporary)
			sys(munmap, known_page, SHM_ALIGNMENT);
		known_page = span + (long)step;
		is_temporary = true;
		offset -= step;
		if (!offset)
			return (char *)known_page;
	}
	if (is_temporary)
		sys(munmap, known_page, SHM_ALIGNMENT);
	return NULL;
}

/**
 * In the child of a raw fork, glibc would lock in the parent's name and link the mutex to the
 * parent's list, so that the slot would never be freed.
 *
 * @return The list that stands in for glibc's there; elsewhere NULL.
 */
static struct robust_list_head *own_robust_list(void)
{
	struct robust_list_head *own = &library.process->robust_list, *current = NULL;
	/* The child of a vfork has no list either, but claims for its parent. */
	if (sys(gettid) != library.process->native_pid)
		return NULL;
	long result = sys(get_robust_list, 0, &current, &(size_t){ 0 });
	if (result < 0 || (current && current != own))
		return NULL;
	if (!current) {
		own->list.next = &own->list;
		own->futex_offset = (long)offsetof(pthread_mutex_t, __data.__lock) -
				    (long)offsetof(pthread_mutex_t, __data.__list.__next);
		sys(set_robust_list, own, sizeof(*own));
	}
	return own;
}

static struct robust_list *list_entry(struct slot *slot)
{
	return (struct robust_list *)&slot->owner.__data.__list.__next;
}

OWN_CALLS static bool try_lock_slot(struct slot *slot, struct robust_list_head *own_list)
{
	int *lock = &slot->owner.__data.__lock;
	int seen = __atomic_load_n(lock, __ATOMIC_RELAXED);
	if (seen & FUTEX_TID_MASK)
		return false;
	if (!own_list) {
		/* All else in a new mutex is zero. Setting up every slot would slow each start. */
		slot->owner.__data.__kind = library.shm->writer_alive.__data.__kind;
		int result = try_mutex(&slot->owner);
		if (result == EOWNERDEAD)
			result = repair_mutex(&slot->owner);
		return result == 0;
	}
	if (!__sync_bool_compare_and_swap(lock, seen, library.process->native_pid))
		return false;
	list_entry(slot)->next = own_list->list.next;
	own_list->list.next = list_entry(slot);
	return true;
}

static void unlock_slot(struct slot *slot, struct robust_list_head *own_list)
{
	if (own_list) {
		own_list->list.next = list_entry(slot)->next;
		__sync_lock_release(&slot->owner.__data.__lock);
	} else {
		unlock_mutex(&slot->owner);
	}
}

bool ring_pool_claim(struct ring *ret)
{
	BLOCK_SIGNALS;
	struct shm *shm = library.shm;
	const struct shm_settings *settings = &library.settings;
	struct robust_list_head *own_list = own_robust_list();
	uint32_t index = 0;
	while (index < settings->slot_count && !try_lock_slot(&shm->slots[index], own_list))
		index++;
	if (index == settings->slot_count)
		return false;
	if (!mapped_rings[index])
		mapped_rings[index] =
			shm_map_part(shm_ring_offset(settings, index), settings->ring_size);
	if (!mapped_rings[index]) {
		unlock_slot(&shm->slots[index], own_list);
		return false;
	}
	atomic_raise(&shm->slots_used, index + 1);
	ret->control = &shm->slots[index].ring;
	ret->data = mapped_rings[index];
	ret->size = settings->ring_size;
	/* The last owner has left these. */
	ret->control->scopes = NULL;
	ret->control->commit_flag = NULL;
	ring_commit(ret, 0);
	return true;
}
