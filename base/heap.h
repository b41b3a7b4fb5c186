/* A binary heap of streams, the one whose next item is earliest first. For merging by time. */
#pragma once

#include "base/util.h"

/** Inlined with the caller's function, as merging is the hot loop of its users. */
typedef uint64_t heap_time(const void *stream);

/** Moves the stream at @p index down to its place, after its time has risen. */
static inline __attribute__((always_inline)) void heap_sift_down(void **heap, size_t count,
								 size_t index, heap_time *time_of)
{
	for (size_t child; (child = 2 * index + 1) < count; index = child) {
		bool right_is_earlier =
			child + 1 < count && time_of(heap[child + 1]) < time_of(heap[child]);
		child = right_is_earlier ? child + 1 : child;
		if (time_of(heap[index]) <= time_of(heap[child]))
			break;
		void *parent = heap[index];
		heap[index] = heap[child];
		heap[child] = parent;
	}
}

/** Up to this time the first stream stays the first. */
static inline __attribute__((always_inline)) uint64_t heap_lead(void *const *heap, size_t count,
								heap_time *time_of)
{
	uint64_t time = UINT64_MAX;
	for (size_t child = 1; child <= 2 && child < count; child++)
		time = min_u64(time, time_of(heap[child]));
	return time;
}
