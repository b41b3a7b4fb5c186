#include "tests/unit/unit.h"

#include <sys/sysmacros.h>

#include "collectors/perf/records.h"

#define PID 10
#define TID 11
#define TIME 5000
#define EVENT_ID 77
#define CPU 3
#define PAIR(first, second) ((uint64_t)(second) << 32 | (first))
#define ORIGIN PAIR(PID, TID), TIME, EVENT_ID, CPU
#define PUT(type, misc, ...)                                                                       \
	put(type, misc, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static const struct perf_event_attr two_registers = { .sample_regs_user = 0x11 };
static struct perf_buffer buffer;
static struct observations queue;
static struct perf_reader reader;

static int set_up(void **state)
{
	buffer = (struct perf_buffer){ xcalloc(2, (size_t)getpagesize()), 1, .event_set = 4 };
	reader = (struct perf_reader){ &two_registers, &queue, .queue_limit = MIB };
	queue = (struct observations){ 0 };
	return 0;
}

static int tear_down(void **state)
{
	free(buffer.header);
	observations_free(&queue);
	hash_map_free(&reader.set_ids);
	return 0;
}

static void put_bytes(const void *bytes, size_t size)
{
	size_t page = (size_t)getpagesize();
	char *data = (char *)buffer.header + page;
	for (size_t i = 0; i < size; i++)
		memcpy(data + buffer.header->data_head++ % page, (const char *)bytes + i, 1);
}

static void put(uint32_t type, uint16_t misc, const uint64_t *words, size_t size)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + size) };
	put_bytes(&header, sizeof(header));
	put_bytes(words, size);
}

static uint64_t word_of(const char *text)
{
	uint64_t word = 0;
	memcpy(&word, text, strnlen(text, sizeof(word)));
	return word;
}

/** With registers 1 and 2, and room for a stack of 3, 4 and 5. */
static void put_sample(uint64_t copied_bytes)
{
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1234, ORIGIN, 0, PERF_SAMPLE_REGS_ABI_64,
	    1, 2, 24, 3, 4, 5, copied_bytes);
}

static const struct observation *read_one(enum observation_kind kind)
{
	size_t before = queue.list.count;
	perf_buffer_read(&buffer, &reader);
	assert_int_equal(buffer.header->data_tail, buffer.header->data_head);
	assert_int_equal(queue.list.count, before + 1);
	const struct observation *seen = queue.list.items[before];
	assert_int_equal(seen->kind, kind);
	assert_int_equal(seen->time, TIME);
	return seen;
}

static void records_wrap_at_every_word(void **state)
{
	for (uint64_t before_end = 0; before_end <= 256; before_end += 8) {
		buffer.header->data_head = 3 * (uint64_t)getpagesize() - before_end;
		buffer.header->data_tail = buffer.header->data_head;
		put_sample(24);
		const struct observation *seen = read_one(OBSERVED_SAMPLE);
		assert_true(seen->pid == PID && seen->tid == TID && seen->cpu == CPU);
		assert_int_equal(seen->sample.address, 0x1234);
		assert_true(seen->sample.stack_filled && !seen->sample.in_kernel);
		assert_memory_equal(seen->data, ((uint64_t[]){ 1, 2, 3, 4, 5 }), 40);

		PUT(PERF_RECORD_MMAP2, 0, PAIR(PID, TID), 0x1000, 0x2000, 0x3000, PAIR(8, 1), 99, 0,
		    0, word_of("/lib/lib"), word_of("c.so"), ORIGIN);
		seen = read_one(OBSERVED_MAPPING);
		assert_string_equal((const char *)seen->data, "/lib/libc.so");
		assert_memory_equal(&seen->mapping,
				    ((uint64_t[]){ 0x1000, 0x2000, 0x3000, makedev(8, 1), 99 }),
				    40);
	}
}

static void only_the_copied_stack_is_kept(void **state)
{
	static const uint64_t copied[] = { 0, 8, 24, UINT64_MAX }, kept[] = { 0, 8, 24, 24 };
	for (size_t i = 0; i < COUNT_OF(copied); i++) {
		put_sample(copied[i]);
		const struct observation *seen = read_one(OBSERVED_SAMPLE);
		assert_int_equal(seen->sample.stack_size, kept[i]);
		assert_int_equal(seen->sample.stack_filled, kept[i] == 24);
	}
}

static void kernel_samples_may_lack_a_user_part(void **state)
{
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0xa, ORIGIN, 3,
	    (uint64_t)PERF_CONTEXT_KERNEL, 0xa, 0xb, PERF_SAMPLE_REGS_ABI_NONE, 0);
	const struct observation *seen = read_one(OBSERVED_SAMPLE);
	assert_true(seen->sample.in_kernel);
	assert_int_equal(seen->sample.kernel_depth, 2);
	assert_int_equal(seen->sample.register_count + seen->sample.stack_size, 0);
	assert_memory_equal(seen->data, ((uint64_t[]){ 0xa, 0xb }), 16);
}

static void a_shared_buffer_tells_its_event_sets_apart(void **state)
{
	put_sample(0);
	const struct observation *seen = read_one(OBSERVED_SAMPLE);
	assert_true(seen->event_set == 4 && !seen->inheritable);
	buffer.event_set = 0;
	hash_map_put(&reader.set_ids, EVENT_ID, 0, 9);
	PUT(PERF_RECORD_FORK, 0, PAIR(20, PID), PAIR(21, TID), TIME, ORIGIN);
	seen = read_one(OBSERVED_FORK);
	assert_true(seen->event_set == 9 && seen->inheritable);
	assert_true(seen->pid == 20 && seen->tid == 21 && seen->cpu == NO_CPU);
	assert_true(seen->parent.pid == PID && seen->parent.tid == TID);
}

static void switches_and_names(void **state)
{
	PUT(PERF_RECORD_SWITCH, 0, ORIGIN);
	read_one(OBSERVED_SWITCH_IN);
	PUT(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, ORIGIN);
	read_one(OBSERVED_BLOCK);
	PUT(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
	    ORIGIN);
	read_one(OBSERVED_PREEMPTION);
	PUT(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, PAIR(PID, TID), word_of("sh"), ORIGIN);
	assert_string_equal((const char *)read_one(OBSERVED_EXEC)->data, "sh");
}

static void losses_are_counted_and_spare_forks(void **state)
{
	reader.queue_limit = 0;
	put_sample(24);
	read_one(OBSERVED_SAMPLE);
	PUT(PERF_RECORD_LOST, 0, EVENT_ID, 40, ORIGIN);
	put_sample(24);
	PUT(PERF_RECORD_SWITCH, 0, ORIGIN);
	PUT(PERF_RECORD_THROTTLE, 0, TIME, EVENT_ID, EVENT_ID, ORIGIN);
	PUT(PERF_RECORD_LOST, 0, EVENT_ID, 2, ORIGIN);
	PUT(PERF_RECORD_FORK, 0, PAIR(20, PID), PAIR(20, TID), TIME, ORIGIN);
	read_one(OBSERVED_FORK);
	assert_int_equal(reader.lost_by_kernel, 42);
	assert_int_equal(reader.lost_by_backlog, 2);
	assert_int_equal(reader.throttles, 1);
}

static void noise_is_read_within_bounds(void **state)
{
	uint64_t seed = 1;
	for (int round = 0; round < 20000; round++) {
		uint64_t words[24];
		for (size_t i = 0; i < COUNT_OF(words); i++)
			words[i] = random_next(&seed) >> random_below(&seed, 64);
		size_t size = random_below(&seed, COUNT_OF(words)) * sizeof(*words);
		put(random_below(&seed, 16), (uint16_t)random_next(&seed), words, size);
		queue.bytes = 0;
		perf_buffer_read(&buffer, &reader);
		assert_int_equal(buffer.header->data_tail, buffer.header->data_head);
		assert_in_range(queue.bytes, 0, sizeof(struct observation) + size + 1);
	}
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_wrap_at_every_word),
		TEST(only_the_copied_stack_is_kept),
		TEST(kernel_samples_may_lack_a_user_part),
		TEST(a_shared_buffer_tells_its_event_sets_apart),
		TEST(switches_and_names),
		TEST(losses_are_counted_and_spare_forks),
		TEST(noise_is_read_within_bounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
