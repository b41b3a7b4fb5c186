#include "base/memory.h"
#include "protocol/ring.h"
#include "tests/unit/unit.h"

static struct ring_control control;
static _Alignas(RECORD_ALIGNMENT) char memory[RING_MIN_SIZE];
static const struct ring ring = { &control, memory, sizeof(memory) };

static int reset(void **state)
{
	control = (struct ring_control){ 0 };
	memset(memory, 0xee, sizeof(memory));
	return 0;
}

static bool produce(uint32_t number, size_t size)
{
	struct record *record = ring_reserve_fast(&ring, size);
	if (!record)
		record = ring_reserve(&ring, size, RING_HEADROOM);
	if (!record)
		return false;
	assert_true((char *)record + size <= memory + sizeof(memory));
	memset(record, (char)number, size);
	*record = (struct record){ RECORD_IO_BEGIN, (uint16_t)size, number, number };
	ring_commit(&ring, size);
	assert_true(ring_used(&ring) + RING_HEADROOM <= ring.size);
	return true;
}

static bool consume(uint32_t number)
{
	uint64_t position = control.tail;
	struct record record = { 0 };
	enum ring_status status = ring_peek(&ring, &position, control.head, &record);
	assert_int_not_equal(status, RING_DAMAGED);
	if (status == RING_RECORD) {
		assert_int_equal(record.detail, number);
		const char *bytes = ring_at(&ring, position);
		for (size_t i = sizeof(record); i < record.size; i++)
			assert_int_equal(bytes[i], (char)number);
		position += record.size;
	}
	control.tail = position;
	return status == RING_RECORD;
}

static void records_come_out_whole_and_in_order(void **state)
{
	uint64_t seed = 1;
	uint32_t produced = 0, consumed = 0, refused = 0;
	while (produced < 100000) {
		for (uint32_t burst = random_below(&seed, 400); burst--;) {
			uint32_t largest = random_below(&seed, 50) ? 64 : RECORD_MAX_SIZE;
			size_t size = max_u64(align_up(random_below(&seed, largest), 8), 16);
			bool taken = produce(produced, size);
			produced += taken;
			refused += !taken;
			assert_true(taken || ring_used(&ring) > 0);
		}
		for (uint32_t burst = random_below(&seed, 400); burst-- && consume(consumed);)
			consumed++;
	}
	while (consume(consumed))
		consumed++;
	assert_int_equal(consumed, produced);
	assert_true(refused > 0);
}

static void a_full_ring_still_takes_the_marks_of_a_wait(void **state)
{
	for (size_t size = 16; size <= 64; size += 8) {
		reset(state);
		while (produce(0, size))
			;
		for (int mark = 0; mark < 2; mark++) {
			assert_non_null(ring_reserve(&ring, sizeof(struct record), 0));
			ring_commit(&ring, sizeof(struct record));
		}
	}
}

static void impossible_records_are_damage(void **state)
{
	static const struct {
		uint16_t kind, size;
		uint64_t head;
	} cases[] = {
		{ RECORD_IO_END, 0, 64 },
		{ RECORD_IO_END, 20, 64 },
		{ RECORD_IO_END, 72, 64 },
		{ RECORD_IO_END, 16, 8 },
		{ RECORD_IO_END, 16, 20 },
		{ RECORD_IO_END, 16, 2 * RING_MIN_SIZE },
		{ RECORD_IO_END, RECORD_MAX_SIZE + 8, RING_MIN_SIZE },
		{ RECORD_PADDING, 16, 64 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct record record = { cases[i].kind, cases[i].size, 0, 0 };
		memcpy(memory, &record, sizeof(record));
		uint64_t position = 0;
		assert_int_equal(ring_peek(&ring, &position, cases[i].head, &record), RING_DAMAGED);
	}
}

static void tentative_records_are_taken_back_or_committed_by_the_next(void **state)
{
	uint64_t seed = 1;
	uint32_t produced = 0, consumed = 0;
	_Atomic bool was_committed = false;
	control.commit_flag = &was_committed;
	for (int step = 0; step < 20000; step++) {
		size_t size = RECORD_ALIGNMENT * (2 + (size_t)random_below(&seed, 20));
		uint64_t start = ring_end(&ring);
		struct record *record = ring_reserve_fast(&ring, size);
		bool is_kept = record && random_below(&seed, 2);
		if (record) {
			memset(record, (char)produced, size);
			*record = (struct record){ RECORD_IO_BEGIN, (uint16_t)size, produced,
						   produced };
			ring_set_end(&ring, start + size);
			assert_false(consume(produced));
		}
		if (is_kept)
			produced++;
		else
			ring_set_end(&ring, start);
		assert_true(produce(produced++, size));
		assert_int_equal(atomic_exchange(&was_committed, false), is_kept);
		while (consume(consumed))
			consumed++;
		assert_int_equal(consumed, produced);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(records_come_out_whole_and_in_order, reset),
		cmocka_unit_test_setup(a_full_ring_still_takes_the_marks_of_a_wait, reset),
		cmocka_unit_test_setup(impossible_records_are_damage, reset),
		cmocka_unit_test_setup(tentative_records_are_taken_back_or_committed_by_the_next,
				       reset),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
