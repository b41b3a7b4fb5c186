#include "collectors/perf/buffer.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#define WORD sizeof(uint64_t)
#define MAX_TEXT 4096

static size_t mapped_size(size_t pages)
{
	return (pages + 1) * (size_t)getpagesize();
}

bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t pages, bool writable)
{
	void *memory = mmap(NULL, mapped_size(pages), PROT_READ | (writable ? PROT_WRITE : 0),
			    MAP_SHARED, fd, 0);
	*buffer = memory == MAP_FAILED ? (struct perf_buffer){ 0 }
				       : (struct perf_buffer){ memory, .pages = pages };
	return buffer->header;
}

void perf_buffer_unmap(struct perf_buffer *buffer)
{
	if (buffer->header)
		munmap(buffer->header, mapped_size(buffer->pages));
	*buffer = (struct perf_buffer){ 0 };
}

/** Walks one record, which may wrap around the buffer's end. Past the record it reads zeros. */
struct cursor {
	const char *data;
	uint64_t mask, position, end;
};

static uint64_t take_word(struct cursor *cursor)
{
	uint64_t word = 0;
	if (cursor->position + WORD <= cursor->end) {
		memcpy(&word, cursor->data + (cursor->position & cursor->mask), WORD);
		cursor->position += WORD;
	}
	return word;
}

static void take_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
	union {
		uint64_t word;
		int32_t halves[2];
	} pair = { take_word(cursor) };
	*first = pair.halves[0];
	*second = pair.halves[1];
}

/** Steps over up to @p size bytes. @return A cursor for just those. */
static struct cursor take_part(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;
	cursor->position += min_u64(size, cursor->end - cursor->position);
	part.end = cursor->position;
	return part;
}

static size_t part_size(struct cursor part)
{
	return part.end - part.position;
}

/** @return The end of the copy. */
static char *copy_part(char *to, struct cursor part)
{
	size_t start = part.position & part.mask, size = part_size(part);
	size_t first = min_u64(size, part.mask + 1 - start);
	memcpy(to, part.data + start, first);
	memcpy(to + first, part.data, size - first);
	return to + size;
}

#define ORIGIN_SIZE (4 * WORD)

static void take_origin(const struct perf_reader *reader, struct cursor *cursor,
			struct observation *observation)
{
	int32_t reserved;
	take_pair(cursor, &observation->pid, &observation->tid);
	observation->time = take_word(cursor);
	if (reader->times.clock)
		observation->time = clock_map_convert(&reader->times, observation->time);
	uint64_t event_id = take_word(cursor);
	if (observation->inheritable)
		observation->event_set = (uint32_t)hash_map_get(&reader->families, event_id, 0);
	take_pair(cursor, &observation->cpu, &reserved);
}

static bool backlog_is_full(struct perf_reader *reader)
{
	bool full = reader->queue->bytes > reader->queue_limit;
	reader->lost_by_backlog += full;
	return full;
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
	sample.kind = OBSERVED_SAMPLE;
	sample.sample.address = take_word(cursor);
	sample.sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	take_origin(reader, cursor, &sample);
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
	struct cursor stack =
		take_part(&room, abi == PERF_SAMPLE_REGS_ABI_64 ? take_word(cursor) : 0);

	sample.sample.kernel_depth = (uint32_t)(part_size(kernel) / WORD);
	sample.sample.user_depth = (uint32_t)(part_size(user) / WORD);
	sample.sample.register_count = (uint32_t)(part_size(registers) / WORD);
	sample.sample.stack_filled = !part_size(room);
	sample.sample.stack_size = (uint32_t)part_size(stack);
	size_t size = part_size(kernel) + part_size(user) + part_size(registers) + part_size(stack);
	char *data = (char *)observations_add(reader->queue, &sample, size)->data;
	copy_part(copy_part(copy_part(copy_part(data, kernel), user), registers), stack);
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
	take_origin(reader, whole, &seen);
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
		take_word(&body); /* id */
		reader->lost_by_kernel += take_word(&body);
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
	struct perf_event_mmap_page *page = buffer->header;
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	if (head == page->data_tail)
		return;
	size_t page_size = (size_t)getpagesize();
	const struct observation blank = { .event_set = buffer->source,
					   .inheritable = !buffer->source };
	struct cursor all = { (char *)page + page_size, buffer->pages * page_size - 1,
			      page->data_tail, head };
	while (all.position < head) {
		union {
			uint64_t word;
			struct perf_event_header fields;
		} header = { take_word(&all) };
		if (header.fields.size < WORD)
			break;
		struct cursor record = take_part(&all, header.fields.size - WORD);
		if (header.fields.type == PERF_RECORD_SAMPLE)
			read_sample(reader, &record, header.fields.misc, blank);
		else
			read_side_record(reader, &record, &header.fields, blank);
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

uint64_t perf_lost_count(int fd)
{
	struct {
		uint64_t value, lost;
	} counts;
	return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? counts.lost : 0;
}
