#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/unit/spool/scratch.h"
#include "writer/spool/reader.h"

#define STREAMS 5

/* Each event's first field is its place in its stream, and the id of a FILE defined before it. */
struct recording {
	ARRAY(struct spool_record) events[STREAMS + 1];
	uint64_t event_count, definition_count;
	struct bytes file;
};

struct reading {
	enum spool_status status;
	uint64_t events, definitions, highest_place, highest_definition;
	struct spool_damage damage;
};

static void record(struct scratch *scratch, struct recording *recording, uint64_t seed,
		   unsigned count, unsigned flush_odds)
{
	static const enum spool_kind kinds[] = { SPOOL_SAMPLE, SPOOL_ENTER_FILE, SPOOL_IO_SEEK,
						 SPOOL_IO_BEGIN, SPOOL_LOCK_RELEASE };
	struct spool_stream *streams[STREAMS + 1] = { 0 };
	uint64_t time = 0;
	for (; recording->event_count < count; recording->event_count++) {
		uint32_t id = 1 + random_below(&seed, STREAMS);
		if (!streams[id])
			streams[id] = spool_stream_open(scratch->writer, id);
		time += random_next(&seed) >> (24 + random_below(&seed, 40));
		struct spool_record event = { .kind = kinds[random_below(&seed, COUNT_OF(kinds))],
					      .time = time };
		for (size_t i = 1; i < SPOOL_MAX_FIELDS; i++)
			event.fields[i] = random_next(&seed) >> random_below(&seed, 64);
		event.fields[0] = recording->events[id].count;
		if (event.fields[0] > recording->definition_count)
			spool_define(scratch->writer, SPOOL_FILE,
				     FIELDS(++recording->definition_count), "a\0b", 3);
		spool_event(streams[id], event.kind, event.time, event.fields);
		array_append(&recording->events[id], event);
		if (!random_below(&seed, flush_odds))
			spool_flush(scratch->writer);
		if (!random_below(&seed, flush_odds)) {
			spool_stream_close(streams[id]);
			streams[id] = NULL;
		}
	}
	spool_writer_finish(scratch->writer);
	int fd = spool_writer_fd(scratch->writer);
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	array_cover(&recording->file, size - 1);
	assert_int_equal(pread(fd, recording->file.items, size, 0), size);
}

static void recording_free(struct recording *recording)
{
	for (size_t id = 1; id <= STREAMS; id++)
		array_free(&recording->events[id]);
	array_free(&recording->file);
}

static void check_definition(void *context, const struct spool_record *definition)
{
	struct reading *reading = context;
	assert_int_equal(definition->kind, SPOOL_FILE);
	assert_int_equal(definition->text_size, 3);
	assert_memory_equal(definition->text, "a\0b", 3);
	assert_true(definition->fields[0] > reading->highest_definition);
	reading->highest_definition = definition->fields[0];
	reading->definitions++;
}

static int file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("spool", 0);
	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

/** Checks that whatever the bytes yield was really recorded, and comes in order. */
static struct reading read_back(const struct recording *recording, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = file_of(bytes, size);
	struct reading reading = { 0 };
	struct spool_reader reader;
	struct spool_visitor visitor = { .definition = check_definition, .context = &reading };
	reading.status = spool_reader_init(&reader, fd, &visitor);
	array_for_each (stream, &reader.streams) {
		assert_in_range(stream->id, 1, STREAMS);
		struct spool_cursor cursor;
		spool_cursor_init(&cursor, &reader, stream);
		struct spool_record event;
		for (uint64_t next = 0; spool_cursor_next(&cursor, &event); reading.events++) {
			uint64_t place = event.fields[0];
			assert_in_range(place, next, recording->events[stream->id].count - 1);
			const struct spool_record *sent =
				&recording->events[stream->id].items[place];
			assert_int_equal(event.kind, sent->kind);
			assert_int_equal(event.time, sent->time);
			assert_memory_equal(event.fields, sent->fields,
					    record_shapes[event.kind].field_count * sizeof(place));
			reading.highest_place = max_u64(reading.highest_place, place);
			next = place + 1;
		}
		spool_cursor_deinit(&cursor);
	}
	reading.damage = reader.damage;
	spool_reader_deinit(&reader);
	return reading;
}

static void test_round_trip(void **state)
{
	static const unsigned flush_odds[] = { 3, 1000, UINT32_MAX };
	for (size_t seed = 0; seed < COUNT_OF(flush_odds); seed++) {
		struct recording recording = { 0 };
		scratch_restart(*state);
		record(*state, &recording, seed, seed ? 150000 : 5000, flush_odds[seed]);
		struct reading all =
			read_back(&recording, recording.file.items, recording.file.count);
		assert_int_equal(all.status, SPOOL_READABLE);
		assert_int_equal(all.events, recording.event_count);
		assert_int_equal(all.definitions, recording.definition_count);
		assert_int_equal(all.damage.events + all.damage.bytes + all.damage.blocks, 0);
		recording_free(&recording);
	}
}

static void test_cut_at_any_byte_keeps_whole_blocks_and_their_definitions(void **state)
{
	struct recording recording = { 0 };
	record(*state, &recording, 1, 120, 20);
	struct block_header header;
	for (size_t start = sizeof(struct spool_header); start < recording.file.count;
	     start += sizeof(header) + header.size) {
		memcpy(&header, recording.file.items + start, sizeof(header));
		for (size_t kept = 0; kept < sizeof(header) + header.size; kept++) {
			struct reading cut =
				read_back(&recording, recording.file.items, start + kept);
			assert_int_equal(cut.status, SPOOL_READABLE);
			assert_int_equal(cut.events, header.events_before);
			assert_int_equal(cut.damage.bytes, kept);
			assert_int_equal(cut.damage.events,
					 kept < sizeof(header) ? 0 : block_event_count(&header));
			assert_true(cut.highest_place <= cut.highest_definition);
		}
	}
	for (size_t size = 0; size < sizeof(struct spool_header); size++)
		assert_int_equal(read_back(&recording, recording.file.items, size).status,
				 SPOOL_READABLE);
	recording_free(&recording);
}

static void test_damage_is_skipped_and_counted_exactly(void **state)
{
	struct recording recording = { 0 };
	record(*state, &recording, 2, 600, 20);
	/* Only a later block can tell how many events an unreadable header stood for. */
	size_t size = recording.file.count, damageable = size * 3 / 4;
	AUTO_FREE uint8_t *copy = xcalloc(size, 1);
	for (uint64_t round = 0; round < 1000; round++) {
		uint64_t seed = round;
		memcpy(copy, recording.file.items, size);
		size_t at = round < 64 ? round : random_below(&seed, (uint32_t)damageable);
		size_t length = 1 + random_below(&seed, 100), left = size;
		bool one_bit = round < 64 || round % 3 == 0;
		if (one_bit)
			copy[at] ^= (uint8_t)(1 << random_below(&seed, 8));
		else if (round % 3 == 1)
			memset(copy + at, 0xaa, length);
		else
			memmove(copy + at, copy + at + length, (left -= length) - at);
		struct reading rest = read_back(&recording, copy, left);
		assert_int_equal(rest.status, SPOOL_READABLE);
		assert_int_equal(rest.events + rest.damage.events, recording.event_count);
		assert_true(rest.damage.bytes + rest.damage.blocks > 0);
		assert_in_range(rest.damage.blocks, 0, one_bit ? 1 : 4);
	}
	recording_free(&recording);
}

static void ignore_definition(void *context, const struct spool_record *definition)
{
	(void)context, (void)definition;
}

static void test_noise_with_right_checksums_yields_only_events_in_order(void **state)
{
	struct recording recording = { 0 };
	record(*state, &recording, 3, 300, 20);
	uint64_t seed = 3;
	for (unsigned round = 0; round < 300; round++) {
		struct block_header header;
		for (size_t start = sizeof(struct spool_header); start < recording.file.count;
		     start += sizeof(header) + header.size) {
			uint8_t *block = recording.file.items + start;
			uint8_t *records = block + sizeof(header);
			memcpy(&header, block, sizeof(header));
			records[random_below(&seed, header.size)] = (uint8_t)random_next(&seed);
			header.records_checksum = spool_checksum(records, header.size);
			header.checksum = HEADER_CHECKSUM(&header);
			memcpy(block, &header, sizeof(header));
		}
		AUTO_CLOSE int fd = file_of(recording.file.items, recording.file.count);
		struct spool_reader reader;
		struct spool_visitor visitor = { .definition = ignore_definition };
		assert_int_equal(spool_reader_init(&reader, fd, &visitor), SPOOL_READABLE);
		array_for_each (stream, &reader.streams) {
			struct spool_cursor cursor;
			spool_cursor_init(&cursor, &reader, stream);
			struct spool_record event;
			for (uint64_t time = 0; spool_cursor_next(&cursor, &event);
			     time = event.time) {
				assert_true(event.time >= time);
				assert_in_range(event.kind, SPOOL_EVENT_KINDS_START + 1,
						SPOOL_EVENT_KINDS_END - 1);
			}
			spool_cursor_deinit(&cursor);
		}
		spool_reader_deinit(&reader);
	}
	recording_free(&recording);
}

static void test_newer_and_foreign_files_are_refused(void **state)
{
	(void)state;
	struct recording none = { 0 };
	struct spool_header header = { SPOOL_MAGIC, SPOOL_VERSION + 1, 0 };
	header.checksum = HEADER_CHECKSUM(&header);
	assert_int_equal(read_back(&none, &header, sizeof(header)).status, SPOOL_TOO_NEW);
	assert_int_equal(read_back(&none, "a shopping list\n", 16).status, SPOOL_FOREIGN);
}

static void test_full_disk_counts_every_event_once(void **state)
{
	struct scratch *scratch = *state;
	struct recording recording = { 0 };
	rlim_t previous = limit_file_size(50000);
	record(scratch, &recording, 4, 20000, 500);
	limit_file_size(previous);
	assert_int_equal(spool_error(scratch->writer), EFBIG);
	struct reading kept = read_back(&recording, recording.file.items, recording.file.count);
	assert_true(kept.events > 0);
	assert_int_equal(kept.damage.bytes, 0);
	assert_int_equal(kept.events + spool_dropped_events(scratch->writer), 20000);
	recording_free(&recording);
}

static void add_loss(void *total, const struct spool_record *record)
{
	if (record->kind == SPOOL_LOSS)
		*(uint64_t *)total += record->fields[0];
}

static void test_full_spool_states_what_it_lacks(void **state)
{
	struct spool_writer *writer = ((struct scratch *)*state)->writer;
	assert_true(spool_begin(writer));
	struct spool_stream *stream = spool_stream_open(writer, 1);
	rlim_t previous = limit_file_size(50000);
	for (uint64_t time = 1; time <= 100000; time++) {
		spool_event(stream, SPOOL_JOIN, time, NULL);
		if (time % 50000)
			continue;
		spool_writer_finish(writer);
		spool_define(writer, SPOOL_LOSS, FIELDS(7), "other", 5);
		spool_state_failure(writer, "EXIT_STATUS=0");
	}
	limit_file_size(previous);
	assert_int_equal(spool_dropped_events(writer), 0);

	uint64_t lost = 0;
	struct spool_reader reader;
	struct spool_visitor visitor = { .definition = add_loss, .context = &lost };
	assert_int_equal(spool_reader_init(&reader, spool_writer_fd(writer), &visitor),
			 SPOOL_READABLE);
	assert_int_equal(reader.damage.bytes, 0);
	uint64_t kept = 0;
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, &reader, &reader.streams.items[0]);
	for (struct spool_record event; spool_cursor_next(&cursor, &event);)
		kept += event.kind == SPOOL_JOIN;
	spool_cursor_deinit(&cursor);
	assert_int_equal(kept + lost, 100000 + 2 * 7);
	spool_reader_deinit(&reader);
}

static void test_falling_time_is_raised(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = spool_stream_open(scratch->writer, 1);
	static const uint64_t sent[] = { 50, 40, 60 }, expected[] = { 50, 50, 60 };
	for (size_t i = 0; i < COUNT_OF(sent); i++)
		spool_event(stream, SPOOL_JOIN, sent[i], NULL);
	spool_writer_finish(scratch->writer);
	struct spool_reader reader;
	spool_reader_init(&reader, spool_writer_fd(scratch->writer), &(struct spool_visitor){ 0 });
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, &reader, &reader.streams.items[0]);
	struct spool_record event;
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_true(spool_cursor_next(&cursor, &event));
		assert_int_equal(event.time, expected[i]);
	}
	assert_false(spool_cursor_next(&cursor, &event));
	spool_cursor_deinit(&cursor);
	spool_reader_deinit(&reader);
}

static void test_a_spool_is_exclusive_until_destroyed(void **state)
{
	struct scratch *scratch = *state;
	assert_null(spool_writer_create(scratch->fd, UINT64_MAX));
	assert_int_equal(errno, EEXIST);
	AUTO_CLOSE int fd = openat(scratch->fd, SPOOL_FILE_NAME, O_RDWR);
	spool_writer_finish(scratch->writer);
	assert_int_equal(flock(fd, LOCK_EX | LOCK_NB), -1);
	spool_writer_destroy(scratch->writer);
	scratch->writer = NULL;
	assert_int_equal(flock(fd, LOCK_EX | LOCK_NB), 0);
}

/** The first fields of stream 1's events, as the digits of a number. */
static uint64_t digits_in_file(const struct scratch *scratch)
{
	struct spool_reader reader;
	struct reading reading = { 0 };
	struct spool_visitor visitor = { .definition = check_definition, .context = &reading };
	assert_int_equal(spool_reader_init(&reader, spool_writer_fd(scratch->writer), &visitor),
			 SPOOL_READABLE);
	uint64_t digits = 0;
	array_for_each (stream, &reader.streams) {
		struct spool_cursor cursor;
		spool_cursor_init(&cursor, &reader, stream);
		for (struct spool_record event; spool_cursor_next(&cursor, &event);)
			digits = 10 * digits + event.fields[0];
		spool_cursor_deinit(&cursor);
	}
	spool_reader_deinit(&reader);
	return digits;
}

static void await_digits(const struct scratch *scratch, uint64_t digits)
{
	for (int tries = 0; tries < 60000 && digits_in_file(scratch) != digits; tries++)
		usleep(1000);
	assert_int_equal(digits_in_file(scratch), digits);
}

static void add_provisional(const struct spool_stream *stream, uint64_t time, uint64_t digit)
{
	struct spool_stream *provisional = spool_stream_open_provisional(stream);
	spool_event(provisional, SPOOL_SAMPLE, time, FIELDS(digit));
	spool_stream_close(provisional);
}

static void test_provisional_events_last_until_the_next_checkpoint(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = spool_stream_open(scratch->writer, 1);
	spool_event(stream, SPOOL_SAMPLE, 1, FIELDS(1));
	add_provisional(stream, 5, 8);
	spool_checkpoint(scratch->writer);
	await_digits(scratch, 18);
	spool_event(stream, SPOOL_SAMPLE, 6, FIELDS(2));
	spool_flush(scratch->writer);
	await_digits(scratch, 128);
	add_provisional(stream, 7, 9);
	spool_checkpoint(scratch->writer);
	await_digits(scratch, 129);
	spool_writer_finish(scratch->writer);
	assert_int_equal(digits_in_file(scratch), 12);
}

static void test_events_can_be_taken_back_until_they_are_flushed(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = spool_stream_open(scratch->writer, 1);
	spool_event(stream, SPOOL_SAMPLE, 1, FIELDS(1));
	struct spool_mark mark = spool_mark(stream);
	spool_event(stream, SPOOL_SAMPLE, 9, FIELDS(2));
	assert_true(spool_can_rewind(stream, &mark));
	spool_rewind(stream, &mark);
	spool_event(stream, SPOOL_SAMPLE, 3, FIELDS(3));
	spool_flush(scratch->writer);
	assert_false(spool_can_rewind(stream, &mark));
	spool_writer_finish(scratch->writer);
	assert_int_equal(digits_in_file(scratch), 13);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_round_trip),
		SCRATCH_TEST(test_cut_at_any_byte_keeps_whole_blocks_and_their_definitions),
		SCRATCH_TEST(test_damage_is_skipped_and_counted_exactly),
		SCRATCH_TEST(test_noise_with_right_checksums_yields_only_events_in_order),
		cmocka_unit_test(test_newer_and_foreign_files_are_refused),
		SCRATCH_TEST(test_full_disk_counts_every_event_once),
		SCRATCH_TEST(test_full_spool_states_what_it_lacks),
		SCRATCH_TEST(test_falling_time_is_raised),
		SCRATCH_TEST(test_provisional_events_last_until_the_next_checkpoint),
		SCRATCH_TEST(test_events_can_be_taken_back_until_they_are_flushed),
		SCRATCH_TEST(test_a_spool_is_exclusive_until_destroyed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
