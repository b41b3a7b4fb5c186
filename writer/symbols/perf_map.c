#include "writer/symbols/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/syscall.h"

#define CHUNK_SIZE (64 * KIB)
#define MAX_NAME_SIZE (4 * KIB)
#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A line reads "start size name", with hexadecimal numbers. */
static void read_line(struct perf_map *map, char *line)
{
	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	uint64_t numbers[2];
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		const char *digits = line;
		numbers[i] = strtoull(digits, &line, 16);
		if (line == digits || !strspn(line, BLANKS))
			return;
	}
	line += strspn(line, BLANKS);
	size_t length = strnlen(line, MAX_NAME_SIZE);
	while (length && strchr(BLANKS, line[length - 1]))
		length--;
	uint64_t start = numbers[0], end = start + numbers[1];
	if (!length || end <= start)
		return;
	uint32_t name = string_set_add(&map->names, line, length);
	ranges_add(&map->ranges, start, end, map->entries.count);
	array_append(&map->entries,
		     (struct perf_map_entry){ .name = map->names.strings.items[name].text });
}

/* @return How many bytes were used up. */
static size_t read_lines(struct perf_map *map, char *text, size_t size)
{
	char *line = text;
	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
		*end = '\0';
		read_line(map, line);
	}
	return line == text && size == CHUNK_SIZE ? size : (size_t)(line - text);
}

/* @return Whether they differ from those that were there before. */
static bool update_last_bytes(struct perf_map *map, int fd)
{
	uint64_t bytes[COUNT_OF(map->last_bytes)] = { 0 };
	size_t size = min_u64(sizeof(bytes), map->position);
	bool differ = pread(fd, bytes, size, (off_t)(map->position - size)) != (ssize_t)size ||
		      memcmp(bytes, map->last_bytes, sizeof(bytes)) != 0;
	memcpy(map->last_bytes, bytes, sizeof(bytes));
	return differ;
}

static bool is_file_of(const struct stat *status, uid_t owner)
{
	return S_ISREG(status->st_mode) && status->st_uid == owner;
}

enum perf_map_status perf_map_read(struct perf_map *map, const char *path, uid_t owner)
{
	struct stat status;
	if (lstat(path, &status))
		return PERF_MAP_ABSENT;
	if (!is_file_of(&status, owner))
		return PERF_MAP_FOREIGN;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	if (fd < 0 || fstat(fd, &status) || !is_file_of(&status, owner))
		return PERF_MAP_FOREIGN;
	if (timespec_to_ns(status.st_mtim) < map->process_start) {
		/* Python appends to such a file. */
		map->position = (uint64_t)status.st_size;
		update_last_bytes(map, fd);
		return PERF_MAP_UNCHANGED;
	}
	/* The JVM writes the whole file anew each time. */
	if (update_last_bytes(map, fd))
		map->position = 0;

	size_t known = map->entries.count;
	AUTO_FREE char *chunk = xreallocarray(NULL, CHUNK_SIZE, 1);
	while (map->bytes_read < PERF_MAP_MAX_BYTES) {
		ssize_t got = pread(fd, chunk, CHUNK_SIZE, (off_t)map->position);
		size_t used = got > 0 ? read_lines(map, chunk, (size_t)got) : 0;
		if (!used)
			break;
		map->position += used;
		map->bytes_read += used;
	}
	update_last_bytes(map, fd);
	if (map->entries.count > known)
		ranges_sort(&map->ranges);
	if (map->bytes_read >= PERF_MAP_MAX_BYTES)
		return PERF_MAP_TOO_LARGE;
	return map->entries.count > known ? PERF_MAP_GROWN : PERF_MAP_UNCHANGED;
}

struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct range *range = ranges_find(&map->ranges, address);
	return range ? &map->entries.items[range->value] : NULL;
}

void perf_map_free(struct perf_map *map)
{
	array_free(&map->entries);
	array_free(&map->ranges);
	string_set_free(&map->names);
}
