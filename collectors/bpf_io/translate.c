#include "collectors/bpf_io/translate.h"

#include <errno.h>
#include <linux/magic.h>

#include "collectors/sink.h"
#include "protocol/records.h"

/** The kernel's own codes for a call that a signal has interrupted. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516
#define TEXT_SIZE (3 * MESSAGE_PATH_SIZE)

static char *join_parts(const struct message *message, char *end)
{
	const char *first = message->text;
	for (const char *limit = first + message->parts_size; limit > first;) {
		const char *part = limit - 1;
		while (part > first && part[-1])
			part--;
		*end++ = '/';
		end = stpcpy(end, part);
		limit = part;
	}
	*end = '\0';
	return end;
}

/** As /proc/PID/fd would. @return The length. */
static size_t name_file(const struct message *message, char ret[static TEXT_SIZE])
{
	int64_t magic = message->second_offset;
	if (magic == PIPEFS_MAGIC || magic == SOCKFS_MAGIC)
		return (size_t)snprintf(ret, TEXT_SIZE, "%s:[%llu]",
					magic == PIPEFS_MAGIC ? "pipe" : "socket",
					(unsigned long long)message->value);
	if (magic == ANON_INODE_FS_MAGIC && message->parts_size)
		return (size_t)snprintf(ret, TEXT_SIZE, "anon_inode:%s", message->text);
	return (size_t)(join_parts(message, ret) - ret);
}

/** @return The length of what takes the place of the path. */
static size_t fill_call(const struct message *message, struct io_record *record,
			char ret[static TEXT_SIZE])
{
	if (message->kind == MESSAGE_END && record->value <= -FIRST_RESTART_CODE &&
	    record->value >= -LAST_RESTART_CODE)
		record->value = -EINTR;
	if (message->call == CALL_close_range)
		record->offset = (uint32_t)record->offset;
	if (message->second_offset != NO_OFFSET) {
		memcpy(ret, &message->second_offset, sizeof(message->second_offset));
		return sizeof(message->second_offset);
	}
	char *end = join_parts(message, ret);
	if (message->parts_size && message->name_size)
		*end++ = '/';
	if (message->name_size)
		end = stpcpy(end, message->text + message->parts_size);
	return (size_t)(end - ret);
}

void translate_message(const struct message *message, uint64_t time, struct observations *queue)
{
	static const uint16_t kinds[] = { [MESSAGE_BEGIN] = RECORD_IO_BEGIN,
					  [MESSAGE_END] = RECORD_IO_END,
					  [MESSAGE_DESCRIPTOR] = RECORD_IO_DESCRIPTOR,
					  [MESSAGE_CREATED] = RECORD_IO_CREATED };
	struct observation seen = task_observation(OBSERVED_IO, time, message->pid, message->tid);
	if (message->kind == MESSAGE_PROCESS) {
		/* It may end before perf has told its name. */
		seen.kind = OBSERVED_FOUND;
		seen.parent.pid = seen.parent.tid = message->fd;
		observations_add_text(queue, &seen, message->text, message->name_size);
		seen.kind = OBSERVED_IO_RECORDED;
		observations_add(queue, &seen, 0);
		return;
	}
	/* System calls do not nest, so one frame serves all. */
	struct io_record record = {
		.header = { .kind = kinds[message->kind], .detail = message->call, .time = time },
		.fd = message->fd,
		.flags = message->flags,
		.caller = message->caller,
		.frame = UINT64_MAX,
		.value = message->value,
		.offset = message->offset,
	};
	char text[TEXT_SIZE];
	size_t length = message->kind == MESSAGE_BEGIN || message->kind == MESSAGE_END
				? fill_call(message, &record, text)
				: name_file(message, text);
	record.header.size = (uint16_t)(sizeof(record) + length);
	char *data = (char *)observations_add(queue, &seen, record.header.size + 1U)->data;
	memcpy(data, &record, sizeof(record));
	memcpy(data + sizeof(record), text, length);
	data[sizeof(record) + length] = '\0';
}
