#include "preload/mpi/requests.h"

/** The newest request of each handle. */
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
	communicator_release(request->communicator);
	memory_release(request, sizeof(*request));
}

void request_remember(mpi_handle handle, enum request_kind kind, const struct request *request)
{
	struct request *earlier = hash_map_get_pointer(&by_handle, handle, kind);
	if (unlikely(earlier) && !mpi_lock.is_needed) {
		request_forget(handle, kind, earlier);
		earlier = NULL;
	}
	struct request *kept = memory_allocate(sizeof(*kept));
	if (!kept)
		return;
	*kept = *request;
	kept->serial = request_new_id();
	kept->earlier = earlier;
	if (kept->communicator)
		kept->communicator->references++;
	if (!map_put(&by_handle, handle, kind, (uintptr_t)kept))
		release(kept);
}

struct request *request_find(mpi_handle handle, enum request_kind kind, uint64_t before)
{
	struct request *request = hash_map_get_pointer(&by_handle, handle, kind);
	while (request && unlikely(request->serial > before))
		request = request->earlier;
	return request;
}

void request_forget(mpi_handle handle, enum request_kind kind, struct request *request)
{
	struct request *newest = (void *)map_take(&by_handle, handle, kind), **link = &newest;
	while (unlikely(*link != request))
		link = &(*link)->earlier;
	*link = request->earlier;
	if (unlikely(newest))
		map_put(&by_handle, handle, kind, (uintptr_t)newest);
	release(request);
}
