/* Whatever a program puts into its rings, the drain must spool balanced threads. */
#include "tests/fuzz/input.h"
#include "tests/unit/drain/rig.h"

/* No such process exists, so nothing is read from /proc. */
#define PID (1 << 30)

static void put_owner(struct rig *rig, int ring, uint8_t choice)
{
	struct owner_record owner = {
		{ RECORD_OWNER, sizeof(owner), 0, 1 }, PID + choice / 128, PID + choice % 4, 0
	};
	rig_record(rig, ring, &owner);
}

static void put_record(struct rig *rig, int ring, struct input *input, uint64_t time)
{
	union {
		struct record header;
		uint64_t words[16];
	} record = { .words = { 0 } };
	uint16_t kind = take_byte(input) % (RECORD_KIND_COUNT + 1);
	size_t words = 2 + take_byte(input) % (COUNT_OF(record.words) - 1);
	record.header = (struct record){ kind, (uint16_t)(words * sizeof(uint64_t)),
					 (uint32_t)take_number(input), time };
	for (size_t i = 2; i < words; i++)
		record.words[i] = take_number(input);
	if (kind != RECORD_OWNER)
		rig_record(rig, ring, &record);
}

static void put_observation(struct rig *rig, struct input *input, uint64_t time)
{
	static const enum observation_kind kinds[] = {
		OBSERVED_SAMPLE, OBSERVED_SWITCH_IN, OBSERVED_BLOCK, OBSERVED_FORK,
		OBSERVED_FOUND,	 OBSERVED_EXIT,	     OBSERVED_GONE,  OBSERVED_EXEC,
	};
	uint8_t choice = take_byte(input);
	struct observation seen = { time, 0, kinds[choice % COUNT_OF(kinds)], PID + choice / 128,
				    .tid = PID + choice / 8 % 4 };
	if (seen.kind != OBSERVED_SAMPLE)
		seen.parent.pid = seen.parent.tid = PID;
	observations_add_text(drain_inbox(rig->drain), &seen, "name", KIB);
}

static void scribble(const struct ring *ring, struct input *input)
{
	if (take_byte(input) % 8)
		*(uint8_t *)ring_at(ring, ring_head(ring) - take_byte(input)) = take_byte(input);
	else
		ring->control->head += take_number(input) * RECORD_ALIGNMENT;
}

static void scribble_on_site(struct rig *rig, int ring, struct input *input)
{
	struct fold_area *area =
		(void *)((char *)rig->shm + shm_fold_area_offset(&rig->settings, (uint32_t)ring));
	uint64_t *words = (uint64_t *)&area->sites[take_byte(input) % 4];
	size_t word = take_byte(input) % (sizeof(struct site) / sizeof(*words));
	words[word] = take_number(input);
	area->history[area->history_count++ % HISTORY_LENGTH] = take_number(input);
}

static void ignore_definition(void *context, const struct spool_record *record)
{
	(void)context, (void)record;
}

static void check_balance(const struct spool_reader *reader,
			  const struct spool_stream_index *stream)
{
	static const int steps[SPOOL_EVENT_KINDS_END] = {
		[SPOOL_THREAD_BEGIN] = 1, [SPOOL_THREAD_END] = -1, [SPOOL_ENTER] = 1,
		[SPOOL_ENTER_FILE] = 1,	  [SPOOL_LEAVE] = -1,	   [SPOOL_LEAVE_FAILED] = -1,
		[SPOOL_FORK] = 1,	  [SPOOL_JOIN] = -1,	   [SPOOL_TEAM_BEGIN] = 1,
		[SPOOL_TEAM_END] = -1,	  [SPOOL_LEAVE_FILE] = -1, [SPOOL_ENTER_CALL] = 1,
	};
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, reader, stream);
	int depth = 0;
	for (struct spool_record event; spool_cursor_next(&cursor, &event);) {
		if (event.kind == SPOOL_TOTAL || event.kind == SPOOL_TOTALS)
			continue;
		depth += steps[event.kind];
		/* A device's stream has no beginning, and a thread has no activity. */
		if ((depth == 0) !=
		    (event.kind == SPOOL_THREAD_END || event.kind == SPOOL_ACTIVITY))
			abort();
	}
	if (depth)
		abort();
	spool_cursor_deinit(&cursor);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct input input = { bytes, size };
	struct rig rig;
	rig_start(&rig, take_byte(&input) % 4 ? 0 : 20);
	if (take_byte(&input) % 2)
		rig.shm->has_folding = rig.settings.first_instances = 1;
	for (int ring = 0; ring < RIG_RINGS; ring++)
		put_owner(&rig, ring, (uint8_t)ring);
	uint64_t time = 1;
	for (; input.left; time++) {
		uint8_t choice = take_byte(&input);
		int ring = choice % RIG_RINGS;
		if (choice < 192)
			put_record(&rig, ring, &input, time);
		else if (choice < 200)
			scribble_on_site(&rig, ring, &input);
		else if (choice < 224)
			put_observation(&rig, &input, time);
		else if (choice < 232)
			put_owner(&rig, ring, take_byte(&input));
		else if (choice < 240)
			scribble(&rig.rings[ring], &input);
		else if (choice < 252)
			drain_advance(rig.drain, time);
		else
			drain_checkpoint(rig.drain);
	}
	rig_finish(&rig, time);

	struct spool_reader reader;
	if (spool_reader_init(&reader, spool_writer_fd(rig.spool),
			      &(struct spool_visitor){ .definition = ignore_definition }) !=
	    SPOOL_READABLE)
		abort();
	array_for_each (stream, &reader.streams)
		check_balance(&reader, stream);
	spool_reader_deinit(&reader);
	rig_destroy(&rig);
	return 0;
}
