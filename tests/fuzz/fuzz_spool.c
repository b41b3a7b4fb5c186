/* Any bytes after a spool's header must convert. Most are sealed, to get past the checksums. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/log.h"
#include "tests/fuzz/input.h"
#include "writer/convert/archive_files.h"
#include "writer/convert/convert.h"
#include "writer/spool/reader.h"

static char folder[] = "/tmp/lo2s-fuzz-XXXXXX";
static int folder_fd = -1;

#define DEVICE_STREAM 3
#define DEFINE(kind, text, ...)                                                                    \
	{                                                                                          \
		SPOOL_##kind, 0, { __VA_ARGS__ }, text, sizeof(text) - 1                           \
	}

/** One of each thing that events refer to. */
static const struct spool_record definitions[] = {
	DEFINE(PROCESS, "p", 1, 9, 0),
	DEFINE(THREAD, "t", 1, 9, 1),
	DEFINE(THREAD, "u", 2, 8, 1),
	DEFINE(ACCELERATOR, "device\0model", 2, 1, NS_PER_MS),
	DEFINE(LOCATION, "stream", DEVICE_STREAM, LOCATION_STREAM, 2),
	DEFINE(LOCATION, "metrics", 4, LOCATION_METRICS, 1),
	DEFINE(MEMBER, "name\0unit\0text", 1),
	DEFINE(REGION, "r", 1, ROLE_TASK, NAMING_BY_ADDRESS),
	DEFINE(REGION, "call @a.c:1", 2, ROLE_CUDA_CALL, NAMING_WITH_LINE),
	DEFINE(REGION, "_Z1kv", 3, ROLE_CUDA_KERNEL),
	DEFINE(REGION, "copy", 4, ROLE_CUDA_TRANSFER),
	DEFINE(NODE, "", 1, 0, 1),
	DEFINE(NODE, "", 2, 1, 0),
	DEFINE(NODE, "", 3, 2, 2),
	DEFINE(NODE, "", 4, 3, 3),
	DEFINE(NODE, "", 5, 0, 4),
	DEFINE(FILE, "/", 1),
	DEFINE(HANDLE, "", 1, 1, 1, 3, OPEN_READ | OPEN_WRITE, true),
	DEFINE(TEAM, "\1\0\0\0", 1, 1),
};

static void remove_folder(void)
{
	struct progress progress = { 0 };
	archive_files_remove(folder_fd, &progress);
	rmdir(folder);
}

static void append_block(struct bytes *spool, struct block_header *header,
			 const struct bytes *records)
{
	memcpy(header->magic, BLOCK_MAGIC, sizeof(header->magic));
	header->size = (uint32_t)records->count;
	header->records_checksum = spool_checksum(records->items, header->size);
	header->checksum = HEADER_CHECKSUM(header);
	bytes_append(spool, header, sizeof(*header));
	bytes_append(spool, records->items, header->size);
	header->sequence++;
	header->events_before += block_event_count(header);
}

static void append_record(struct bytes *records, const struct spool_record *record)
{
	uint8_t head[SPOOL_RECORD_MAX_SIZE] = { (uint8_t)record->kind };
	uint8_t *end = varint_put(head + 1, record->text ? record->text_size : record->time);
	for (unsigned i = 0; i < record_shapes[record->kind].field_count; i++)
		end = varint_put(end, record->fields[i]);
	bytes_append(records, head, (size_t)(end - head));
	bytes_append(records, record->text, record->text_size);
}

/** Well-formed, but with any values. */
static void invent_record(struct bytes *records, uint32_t stream, struct input *input)
{
	char text[16];
	struct spool_record record = { 0 };
	uint8_t choice = take_byte(input);
	if (stream == SPOOL_DEFINITIONS) {
		record.kind = 1 + choice % (SPOOL_DEFINITION_KINDS_END - 1);
		record.text = text;
		record.text_size = take_bytes(input, text, take_byte(input) % sizeof(text));
	} else {
		record.kind = SPOOL_EVENT_KINDS_START + 1 +
			      choice % (SPOOL_EVENT_KINDS_END - SPOOL_EVENT_KINDS_START - 1);
		if (stream == DEVICE_STREAM && choice % 8 < 7)
			record.kind = choice % 8 < 6 ? SPOOL_ACTIVITY : SPOOL_SAMPLE;
		record.time = take_number(input);
	}
	for (unsigned i = 0; i < record_shapes[record.kind].field_count; i++)
		record.fields[i] = take_number(input);
	/* Most events name something first, and there is a 1 of everything. */
	if (stream != SPOOL_DEFINITIONS && take_byte(input) % 2 == 0)
		record.fields[0] = 1;
	append_record(records, &record);
}

static void build_spool(struct bytes *spool, struct input *input)
{
	static const uint32_t streams[] = { DEVICE_STREAM, 1, SPOOL_DEFINITIONS, 1, 2, 4,
					    DEVICE_STREAM };
	struct spool_header start = { .version = SPOOL_VERSION };
	memcpy(start.magic, SPOOL_MAGIC, sizeof(start.magic));
	start.checksum = HEADER_CHECKSUM(&start);
	bytes_append(spool, &start, sizeof(start));
	struct bytes records = { 0 };
	struct block_header header = { .count = take_byte(input) < UINT8_MAX ? COUNT_OF(definitions)
									     : 0 };
	array_reserve(&records, UINT8_MAX);
	for (uint32_t i = 0; i < header.count; i++)
		append_record(&records, &definitions[i]);
	append_block(spool, &header, &records);
	while (input->left) {
		uint8_t choice = take_byte(input);
		records.count = 0;
		header.stream = streams[take_byte(input) % COUNT_OF(streams)];
		header.count = choice / 8;
		header.base_time = take_number(input);
		if (choice % 8 < 5) {
			for (uint32_t i = 0; i < header.count; i++)
				invent_record(&records, header.stream, input);
		} else {
			records.count = take_bytes(input, records.items, take_byte(input));
			header.count = (uint32_t)min_u64(header.count, records.count / 2);
		}
		if (choice % 8 == 7)
			bytes_append(spool, records.items, records.count);
		else
			append_block(spool, &header, &records);
	}
	array_free(&records);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (folder_fd < 0) {
		folder_fd = mkdtemp(folder) ? open(folder, O_RDONLY | O_DIRECTORY) : -1;
		atexit(remove_folder);
		log_set_level(LOG_QUIET - 1);
	}
	struct bytes spool = { 0 };
	build_spool(&spool, &(struct input){ bytes, size });
	AUTO_CLOSE int spool_fd = memfd_create("spool", 0);
	if (write(spool_fd, spool.items, spool.count) != (ssize_t)spool.count ||
	    !convert(&(struct convert_job){ folder_fd, folder, .spool_fd = spool_fd,
					    .dwarf = DWARF_LOCAL }))
		abort();
	array_free(&spool);
	return 0;
}
