#include "preload/mpi/requests.h"

/** Added to the kind in a key: the request that had the handle before the present one. */
#define DISPLACED 2

static struct hash_map by_handle;
static _Atomic uint64_t last_serial;

uint64_t request_new_id(void)
{
	if (unlikely(mpi_lock.is_needed))
		return ++last_serial;
	uint64_t serial = requests_now() + 1;
	atomic_store_explicit(&last_serial, serial, memory_order_relaxed);
	return serial;
}

uint64_t requests_now(void)
{
	return atomic_load_explicit(&last_serial, memory_order_relaxed);
}

static void release(struct request *request)
{
	if (request)
		communicator_release(request->communicator);
	memory_release(request, sizeof(*request));
}

void request_remember(mpi_handle handle, enum request_kind kind, const struct request *request)
{
	struct request *earlier = (void *)map_take(&by_handle, handle, kind);
	if (unlikely(earlier)) {
		release((void *)map_take(&by_handle, handle, kind + DISPLACED));
		if (!mpi_lock.is_needed ||
		    !map_put(&by_handle, handle, kind + DISPLACED, (uintptr_t)earlier))
			release(earlier);
	}
	struct request *kept = memory_allocate(sizeof(*kept));
	if (!kept)
		return;
	*kept = *request;
	kept->serial = request_new_id();
	if (kept->communicator)
		kept->communicator->references++;
	if (!map_put(&by_handle, handle, kind, (uintptr_t)kept))
		release(kept);
}

struct request *request_find(mpi_handle handle, enum request_kind kind, uint64_t before)
{
	struct request *request = hash_map_get_pointer(&by_handle, handle, kind);
	if (unlikely(mpi_lock.is_needed) && (!request || request->serial > before))
		request = hash_map_get_pointer(&by_handle, handle, kind + DISPLACED);
	return request && request->serial <= before ? request : NULL;
}

void request_forget(mpi_handle handle, enum request_kind kind, struct request *request)
{
	bool is_present = hash_map_get_pointer(&by_handle, handle, kind) == request;
	map_take(&by_handle, handle, is_present ? kind : kind + DISPLACED);
	release(request);
}
