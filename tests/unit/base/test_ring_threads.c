/* A producer and a consumer on two threads. ThreadSanitizer checks the order of their accesses. */
#include <pthread.h>
#include <sched.h>

#include "protocol/ring.h"
#include "tests/unit/unit.h"

#define RECORDS 50000

static struct ring_control control;
static _Alignas(RECORD_ALIGNMENT) char memory[RING_MIN_SIZE];
static const struct ring ring = { &control, memory, sizeof(memory) };

static size_t next_size(uint64_t *seed)
{
	uint32_t largest = random_below(seed, 200) ? 128 : RECORD_MAX_SIZE;
	size_t size = align_up(random_below(seed, largest), RECORD_ALIGNMENT);
	return max_u64(size, sizeof(struct record));
}

static void *produce(void *unused)
{
	uint64_t seed = 1;
	for (uint32_t number = 0; number < RECORDS; number++) {
		size_t size = next_size(&seed);
		struct record *record = ring_reserve_fast(&ring, size);
		while (!record) {
			record = ring_reserve(&ring, size, RING_HEADROOM);
			if (!record)
				sched_yield();
		}
		memset(record, (char)number, size);
		*record = (struct record){ RECORD_IO_BEGIN, (uint16_t)size, number, number };
		ring_commit(&ring, size);
	}
	return unused;
}

static struct record await_record(uint64_t *position)
{
	for (;;) {
		struct record record = { 0 };
		uint64_t head = atomic_load_explicit(&control.head, memory_order_acquire);
		enum ring_status status = ring_peek(&ring, position, head, &record);
		assert_int_not_equal(status, RING_DAMAGED);
		if (status == RING_RECORD)
			return record;
		control.tail = *position;
		sched_yield();
	}
}

static void records_pass_between_threads_whole_and_in_order(void **state)
{
	pthread_t producer;
	assert_int_equal(pthread_create(&producer, NULL, produce, NULL), 0);
	uint64_t seed = 1, position = 0;
	for (uint32_t number = 0; number < RECORDS; number++) {
		struct record record = await_record(&position);
		assert_int_equal(record.detail, number);
		assert_int_equal(record.size, next_size(&seed));
		const char *bytes = ring_at(&ring, position);
		for (size_t i = sizeof(record); i < record.size; i++)
			assert_int_equal(bytes[i], (char)number);
		position += record.size;
		control.tail = position;
	}
	assert_int_equal(pthread_join(producer, NULL), 0);
	assert_int_equal(ring_used(&ring), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_pass_between_threads_whole_and_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
