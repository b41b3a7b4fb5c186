#include "writer/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <zlib.h>
#if HAVE_LZMA
#include <lzma.h>
#endif

#include "writer/symbols/debug_server.h"

/* Reading is safe against truncation, but of a large file only a few pages are needed. */
#define MAX_READ_SIZE (64 * MIB)
#define MAX_MINI_SIZE (256 * MIB)

bool debug_file_open(struct elf_file *file, const char *path)
{
	struct stat status;
	int fd = open_regular_file(path, &status);
	bool is_large = fd >= 0 && (size_t)status.st_size > MAX_READ_SIZE;
	return elf_file_adopt(file, fd, is_large ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ);
}

bool debug_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}

static uint32_t checksum(int fd)
{
	AUTO_FREE uint8_t *buffer = xcalloc(64, KIB);
	uLong sum = 0;
	off_t position = 0;
	for (ssize_t got; (got = pread(fd, buffer, 64 * KIB, position)) > 0; position += got)
		sum = crc32(sum, buffer, (uInt)got);
	return (uint32_t)sum;
}

/* Takes over @p path, which may be NULL, and returns it if the file there fits. */
static char *open_matching(struct elf_file *file, char *path, const char *build_id, uint32_t sum)
{
	if (path && debug_file_open(file, path)) {
		AUTO_FREE char *own_id = elf_file_build_id(file);
		/* A link may carry the name of the stripped binary itself. */
		bool is_useful = debug_file_has_dwarf(file) ||
				 elf_file_section(file, ".symtab", NULL) ||
				 elf_file_section(file, ".debug_str", NULL);
		if (is_useful &&
		    (*build_id ? strcmp(own_id, build_id) == 0 : checksum(file->fd) == sum))
			return path;
		elf_file_close(file);
	}
	free(path);
	return NULL;
}

static char *find_by_build_id(struct elf_file *file, const char *build_id, const char *debug_folder)
{
	if (!*build_id)
		return NULL;
	char *path = xasprintf("%s/.build-id/%.2s/%s.debug", debug_folder, build_id, build_id + 2);
	return open_matching(file, path, build_id, 0);
}

static char *fetch(struct elf_file *file, const char *build_id, bool asks_servers)
{
	return asks_servers ? open_matching(file, debug_server_fetch(build_id), build_id, 0) : NULL;
}

char *debug_file_find(struct elf_file *file, const struct elf_file *stripped,
		      const struct binary_description *binary)
{
	AUTO_FREE char *build_id = elf_file_build_id(stripped);
	char *found = find_by_build_id(file, build_id, binary->debug_folder);
	GElf_Word sum = 0;
	const char *link = dwelf_elf_gnu_debuglink(stripped->elf, &sum);
	AUTO_FREE char *copy = xstrdup(binary->path);
	const char *folder = dirname(copy);
	const char *around[][2] = { { "", "" }, { "", "/.debug" }, { binary->debug_folder, "" } };
	for (size_t i = 0; link && !found && i < COUNT_OF(around); i++) {
		char *path = xasprintf("%s%s%s/%s", around[i][0], folder, around[i][1], link);
		found = open_matching(file, path, build_id, sum);
	}
	if (binary->image || debug_file_has_dwarf(stripped) || debug_file_has_dwarf(file))
		return found;
	struct elf_file fetched;
	char *path = fetch(&fetched, build_id, binary->asks_servers);
	if (!path)
		return found;
	free(found);
	elf_file_close(file);
	*file = fetched;
	return path;
}

bool debug_file_find_shared(struct elf_file *file, const struct elf_file *owner, const char *path,
			    const struct binary_description *binary)
{
	/* The section holds a path, a zero and a build id. */
	struct cursor contents = elf_file_contents(owner, ".gnu_debugaltlink");
	const char *link = (const char *)contents.bytes;
	size_t id_start = link ? strnlen(link, contents.size) + 1 : 0;
	if (!link || id_start >= contents.size)
		return false;
	AUTO_FREE char *build_id = hexadecimal(link + id_start, contents.size - id_start);
	AUTO_FREE char *real_path = realpath(path, NULL);
	AUTO_FREE char *copy = xstrdup(real_path ? real_path : path);
	const char *folder = *link == '/' ? "" : dirname(copy);
	AUTO_FREE char *found = find_by_build_id(file, build_id, binary->debug_folder);
	if (!found)
		found = open_matching(file, xasprintf("%s/%s", folder, link), build_id, 0);
	if (!found)
		found = fetch(file, build_id, binary->asks_servers);
	return found;
}

bool debug_file_open_mini(struct elf_file *file, const struct elf_file *binary)
{
	struct cursor compressed = elf_file_contents(binary, ".gnu_debugdata");
	if (!compressed.size)
		return false;
#if HAVE_LZMA
	for (size_t room = 16 * compressed.size + KIB; room <= MAX_MINI_SIZE; room *= 4) {
		AUTO_FREE uint8_t *image = xcalloc(room, 1);
		uint64_t memory_limit = MAX_MINI_SIZE;
		size_t consumed = 0, size = 0;
		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, NULL, compressed.bytes,
						  &consumed, compressed.size, image, &size, room);
		if (result != LZMA_BUF_ERROR)
			return result == LZMA_OK && elf_file_open_image(file, image, size);
	}
#endif
	return false;
}
