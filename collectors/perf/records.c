#include "collectors/perf/records.h"

#include <sys/sysmacros.h>

#define MAX_TEXT 4096

#define ORIGIN_SIZE (4 * WORD)

/** @param is_sample Its data address, if it has one, lies among these fields. */
static void take_origin(const struct perf_reader *reader, struct cursor *cursor,
			struct observation *observation, bool is_sample)
{
	int32_t reserved;
	take_pair(cursor, &observation->pid, &observation->tid);
	observation->time = take_word(cursor);
	if (reader->times.clock)
		observation->time = clock_map_convert(&reader->times, observation->time);
	if (is_sample && reader->attr->sample_type & PERF_SAMPLE_ADDR)
		observation->sample.data_address = take_word(cursor);
	uint64_t event_id = take_word(cursor);
	if (observation->inheritable)
		observation->event_set = (uint32_t)hash_map_get(&reader->set_ids, event_id, 0);
	take_pair(cursor, &observation->cpu, &reserved);
}

static bool backlog_is_full(struct perf_reader *reader)
{
	if (reader->queue->bytes <= reader->queue_limit)
		return false;
	reader->lost_by_backlog++;
	return true;
}

/** Steps over the part of a call chain that follows a context's mark, if that comes next. */
static struct cursor take_frames(struct cursor *chain, uint64_t context)
{
	struct cursor ahead = *chain;
	if (take_word(&ahead) != context)
		return take_part(chain, 0);
	*chain = ahead;
	size_t size = 0;
	while (part_size(ahead) >= WORD && take_word(&ahead) != (uint64_t)PERF_CONTEXT_USER)
		size += WORD;
	return take_part(chain, size);
}

static void read_sample(struct perf_reader *reader, struct cursor *cursor, uint16_t misc,
			struct observation sample)
{
	sample.sample.address = take_word(cursor);
	sample.sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	take_origin(reader, cursor, &sample, true);
	sample.kind = sample.sample.data_address ? OBSERVED_PAGE_FAULT : OBSERVED_SAMPLE;
	if (sample.time < reader->first_sample_time || backlog_is_full(reader))
		return;

	struct cursor chain = take_part(cursor, take_word(cursor) * WORD);
	struct cursor kernel = take_frames(&chain, (uint64_t)PERF_CONTEXT_KERNEL);
	struct cursor user = take_frames(&chain, (uint64_t)PERF_CONTEXT_USER);
	uint64_t abi = take_word(cursor);
	size_t register_count = (size_t)__builtin_popcountll(reader->attr->sample_regs_user);
	struct cursor registers = take_part(cursor, abi ? register_count * WORD : 0);
	struct cursor room = take_part(cursor, take_word(cursor));
	/* Only the bytes that the kernel could copy are worth copying again. */
	uint64_t copied = abi == PERF_SAMPLE_REGS_ABI_64 ? take_word(cursor) : 0;
	struct cursor stack = take_part(&room, copied);

	sample.sample.kernel_depth = (uint32_t)(part_size(kernel) / WORD);
	sample.sample.user_depth = (uint32_t)(part_size(user) / WORD);
	sample.sample.register_count = (uint32_t)(part_size(registers) / WORD);
	sample.sample.stack_filled = !part_size(room);
	sample.sample.stack_size = (uint32_t)part_size(stack);
	size_t size = part_size(kernel) + part_size(user) + part_size(registers) + part_size(stack);
	char *data = (char *)observations_add(reader->queue, &sample, size)->data;
	data = copy_part(data, kernel);
	data = copy_part(data, user);
	data = copy_part(data, registers);
	copy_part(data, stack);
}

static void add_with_text(struct perf_reader *reader, const struct observation *observation,
			  struct cursor *cursor)
{
	char text[MAX_TEXT];
	char *end = copy_part(text, take_part(cursor, sizeof(text)));
	observations_add_text(reader->queue, observation, text, (size_t)(end - text));
}

static void read_mapping(struct perf_reader *reader, struct cursor *cursor,
			 struct observation *observation)
{
	int32_t major, minor;
	observation->kind = OBSERVED_MAPPING;
	take_word(cursor); /* pid, tid */
	observation->mapping.start = take_word(cursor);
	observation->mapping.size = take_word(cursor);
	observation->mapping.file_offset = take_word(cursor);
	take_pair(cursor, &major, &minor);
	observation->mapping.device = makedev((unsigned)major, (unsigned)minor);
	observation->mapping.inode = take_word(cursor);
	take_part(cursor, 2 * WORD); /* inode generation; protection, flags */
	add_with_text(reader, observation, cursor);
}

/** Both tasks report a switch, unless one is outside the cgroup. */
static void read_cpu_switch(struct perf_reader *reader, struct cursor *cursor, bool is_out,
			    struct observation *seen)
{
	const struct observations *queue = reader->queue;
	const struct observation *last =
		queue->list.count ? queue->list.items[queue->list.count - 1] : NULL;
	if (!is_out && last && last->kind == OBSERVED_CPU_SWITCH && last->cpu == seen->cpu &&
	    last->tid == seen->tid)
		return;
	int32_t pid = UNSEEN_TASK, tid = UNSEEN_TASK;
	if (!reader->is_filtered)
		take_pair(cursor, &pid, &tid);
	seen->kind = OBSERVED_CPU_SWITCH;
	seen->parent.pid = is_out ? seen->pid : pid;
	seen->parent.tid = is_out ? seen->tid : tid;
	seen->pid = is_out ? pid : seen->pid;
	seen->tid = is_out ? tid : seen->tid;
	if (!backlog_is_full(reader))
		observations_add(reader->queue, seen, 0);
}

static void read_side_record(struct perf_reader *reader, struct cursor *whole,
			     const struct perf_event_header *header, struct observation seen)
{
	struct cursor body = take_part(whole, part_size(*whole) - ORIGIN_SIZE);
	take_origin(reader, whole, &seen, false);
	int32_t running_tid = seen.tid;
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT))
			seen.kind = OBSERVED_SWITCH_IN;
		else if (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			seen.kind = OBSERVED_PREEMPTION;
		else
			seen.kind = OBSERVED_BLOCK;
		if (!backlog_is_full(reader))
			observations_add(reader->queue, &seen, 0);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		read_cpu_switch(reader, &body, header->misc & PERF_RECORD_MISC_SWITCH_OUT, &seen);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		seen.kind = header->type == PERF_RECORD_FORK ? OBSERVED_FORK : OBSERVED_EXIT;
		take_pair(&body, &seen.pid, &seen.parent.pid);
		take_pair(&body, &seen.tid, &seen.parent.tid);
		seen.cpu = seen.tid == running_tid ? seen.cpu : NO_CPU;
		observations_add(reader->queue, &seen, 0);
		break;
	case PERF_RECORD_COMM:
		seen.kind =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? OBSERVED_EXEC : OBSERVED_NAME;
		take_pair(&body, &seen.pid, &seen.tid);
		seen.cpu = seen.tid == running_tid ? seen.cpu : NO_CPU;
		add_with_text(reader, &seen, &body);
		break;
	case PERF_RECORD_MMAP2:
		read_mapping(reader, &body, &seen);
		break;
	case PERF_RECORD_LOST:
		reader->lost_by_kernel += take_lost_count(&body);
		break;
	case PERF_RECORD_THROTTLE:
		reader->throttles++;
		break;
	default:
		break;
	}
}

void perf_buffer_read(struct perf_buffer *buffer, struct perf_reader *reader)
{
	struct cursor unread = perf_buffer_unread(buffer), record;
	if (!part_size(unread))
		return;
	const struct observation blank = { .event_set = buffer->event_set,
					   .inheritable = !buffer->event_set };
	struct observation sample = blank;
	sample.sample.weight_bits = buffer->weight_bits;
	for (struct perf_event_header header; take_record(&unread, &header, &record);) {
		if (header.type == PERF_RECORD_SAMPLE)
			read_sample(reader, &record, header.misc, sample);
		else
			read_side_record(reader, &record, &header, blank);
	}
	perf_buffer_consume(buffer, unread.end);
}

uint64_t perf_lost_count(int fd)
{
	struct {
		uint64_t value, lost;
	} counts;
	return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? counts.lost : 0;
}
