#include "writer/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>
#if HAVE_LZMA
#include <lzma.h>
#endif

/* Reading is safe against truncation, but of a large file only a few pages are needed. */
#define MAX_READ_SIZE (64 * MIB)
#define MAX_UNPACKED_SIZE (256 * MIB)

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

/* The checksum counts only without a build id. */
static bool open_matching(struct elf_file *file, const char *path, const char *build_id,
			  uint32_t sum)
{
	if (!debug_file_open(file, path))
		return false;
	AUTO_FREE char *own_id = elf_file_build_id(file);
	/* A link may carry the name of the stripped binary itself. */
	bool is_useful = debug_file_has_dwarf(file) || elf_file_section(file, ".symtab", NULL) ||
			 elf_file_section(file, ".debug_str", NULL);
	if (is_useful && (*build_id ? strcmp(own_id, build_id) == 0 : checksum(file->fd) == sum))
		return true;
	elf_file_close(file);
	return false;
}

static char *find_by_build_id(struct elf_file *file, const char *build_id, const char *debug_folder)
{
	if (!*build_id)
		return NULL;
	char *path = xasprintf("%s/.build-id/%.2s/%s.debug", debug_folder, build_id, build_id + 2);
	if (open_matching(file, path, build_id, 0))
		return path;
	free(path);
	return NULL;
}

char *debug_file_fetch(struct elf_file *file, const char *build_id, struct debug_server *server)
{
	char *path = debug_server_fetch(server, build_id);
	if (path && open_matching(file, path, build_id, 0))
		return path;
	free(path);
	return NULL;
}

static char *folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? xmemdup(path, (size_t)(slash - path)) : xstrdup(".");
}

char *debug_file_find(struct elf_file *file, const struct elf_file *binary, const char *path,
		      const char *debug_folder)
{
	AUTO_FREE char *build_id = elf_file_build_id(binary);
	char *found = find_by_build_id(file, build_id, debug_folder);
	GElf_Word sum = 0;
	const char *link = found ? NULL : dwelf_elf_gnu_debuglink(binary->elf, &sum);
	if (!link)
		return found;
	AUTO_FREE char *folder = folder_of(path);
	const char *around[][2] = { { "", "" }, { "", "/.debug" }, { debug_folder, "" } };
	for (size_t i = 0; i < COUNT_OF(around); i++) {
		found = xasprintf("%s%s%s/%s", around[i][0], folder, around[i][1], link);
		if (open_matching(file, found, build_id, sum))
			return found;
		free(found);
	}
	return NULL;
}

bool debug_file_find_shared(struct elf_file *file, const struct elf_file *owner, const char *path,
			    const char *debug_folder, struct debug_server *server)
{
	/* The section holds a path, a zero and a build id. */
	struct cursor contents = elf_file_contents(owner, ".gnu_debugaltlink");
	const char *link = (const char *)contents.bytes;
	if (link)
		cursor_take(&contents, strnlen(link, contents.size) + 1);
	if (!link || !contents.size)
		return false;
	AUTO_FREE char *build_id = hexadecimal(contents.bytes, contents.size);
	AUTO_FREE char *by_id = find_by_build_id(file, build_id, debug_folder);
	if (by_id)
		return true;
	AUTO_FREE char *real_path = realpath(path, NULL);
	AUTO_FREE char *folder = folder_of(real_path ? real_path : path);
	AUTO_FREE char *beside = xasprintf("%s/%s", folder, link);
	if (open_matching(file, *link == '/' ? link : beside, build_id, 0))
		return true;
	AUTO_FREE char *fetched = debug_file_fetch(file, build_id, server);
	return fetched;
}

bool debug_file_unpack_symbols(struct elf_file *file, const struct elf_file *binary)
{
	*file = (struct elf_file){ 0 };
	struct cursor packed = elf_file_contents(binary, ".gnu_debugdata");
	if (!packed.size)
		return false;
#if HAVE_LZMA
	for (size_t room = 16 * packed.size + KIB; room <= MAX_UNPACKED_SIZE; room *= 4) {
		AUTO_FREE uint8_t *image = xcalloc(room, 1);
		uint64_t memory_limit = MAX_UNPACKED_SIZE;
		size_t consumed = 0, size = 0;
		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &consumed,
						  packed.size, image, &size, room);
		if (result != LZMA_BUF_ERROR)
			return result == LZMA_OK && elf_file_open_image(file, image, size);
	}
#endif
	return false;
}
