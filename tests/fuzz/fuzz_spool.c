/* Any bytes after a spool's header must convert. Most are sealed, to get past the checksums. */
#include <fcntl.h>
#include <sys/mman.h>

#include "common/log.h"
#include "tests/fuzz/input.h"
#include "writer/convert/convert.h"
#include "writer/convert/folder.h"
#include "writer/spool/block.h"

static char folder[] = "/tmp/lo2s-fuzz-XXXXXX";
static int folder_fd = -1;

/** One of each thing that events refer to. */
static const uint8_t definitions[] = {
	SPOOL_PROCESS,
	1,
	9,
	0,
	1,
	'p',
	SPOOL_THREAD,
	1,
	9,
	1,
	1,
	't',
	SPOOL_THREAD,
	2,
	8,
	1,
	1,
	'u',
	SPOOL_REGION,
	1,
	ROLE_TASK,
	NAMING_BY_SITE,
	1,
	'r',
	SPOOL_NODE,
	1,
	0,
	1,
	0,
	0,
	SPOOL_NODE,
	2,
	1,
	0,
	0,
	0,
	SPOOL_FILE,
	1,
	1,
	'/',
	SPOOL_HANDLE,
	1,
	1,
	1,
	3,
	3,
	1,
	SPOOL_TEAM,
	1,
	1,
	4,
	1,
	0,
	0,
	0,
};
#define DEFINITION_COUNT 9

static void remove_folder(void)
{
	struct progress progress = { 0 };
	folder_remove_archive(folder_fd, &progress);
	rmdir(folder);
}

static void append_block(struct bytes *spool, struct block_header *header, const void *records)
{
	memcpy(header->magic, BLOCK_MAGIC, sizeof(header->magic));
	header->records_checksum = spool_checksum(records, header->size);
	header->checksum = HEADER_CHECKSUM(header);
	bytes_append(spool, header, sizeof(*header));
	bytes_append(spool, records, header->size);
	header->sequence++;
	header->events_before += block_event_count(header);
}

static void build_spool(struct bytes *spool, struct input *input)
{
	struct spool_header start = { .version = SPOOL_VERSION };
	memcpy(start.magic, SPOOL_MAGIC, sizeof(start.magic));
	start.checksum = HEADER_CHECKSUM(&start);
	bytes_append(spool, &start, sizeof(start));
	struct block_header header = { .size = sizeof(definitions), .count = DEFINITION_COUNT };
	if (take_byte(input))
		append_block(spool, &header, definitions);
	while (input->left) {
		uint8_t choice = take_byte(input), records[UINT8_MAX];
		header.size = (uint32_t)take_bytes(input, records, take_byte(input));
		if (choice % 8 == 7) {
			bytes_append(spool, records, header.size);
			continue;
		}
		header.stream = choice % 8 % 4;
		header.count = min_u64(choice / 8, header.size / 2) & UINT8_MAX;
		header.base_time = take_number(input);
		append_block(spool, &header, records);
	}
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
