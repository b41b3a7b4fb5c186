/* Reading, damaging and writing whole files, for the tests of unwinding and naming. */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "tests/unit/unit.h"

static inline uint8_t *read_file(const char *path, size_t *size_ret)
{
	struct stat status;
	assert_return_code(stat(path, &status), 0);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	assert_non_null(file);
	*size_ret = (size_t)status.st_size;
	uint8_t *bytes = xcalloc(*size_ret, 1);
	assert_int_equal(fread(bytes, 1, *size_ret, file), *size_ret);
	return bytes;
}

/** Keeps the inode of an existing file. */
static inline void write_file(const char *path, const void *bytes, size_t size)
{
	AUTO_FCLOSE FILE *file = fopen(path, "we");
	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
}

static inline void copy_file(const char *from, const char *to)
{
	size_t size;
	AUTO_FREE uint8_t *bytes = read_file(from, &size);
	write_file(to, bytes, size);
}

/** Changes a few bytes of one section, or of the headers, or cuts the copy short. */
static inline void copy_with_damage(const char *from, const char *to, uint64_t *seed)
{
	size_t size;
	AUTO_FREE uint8_t *bytes = read_file(from, &size);
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
	const Elf64_Shdr *section =
		(const Elf64_Shdr *)(bytes + header->e_shoff) + random_below(seed, header->e_shnum);
	uint64_t start = section->sh_offset, length = section->sh_size;
	uint32_t kind = random_below(seed, 10);
	if (kind == 0) {
		start = header->e_shoff;
		length = size - start;
	} else if (kind == 1 || !length || section->sh_type == SHT_NOBITS) {
		start = 0;
		length = header->e_phoff + (uint64_t)header->e_phnum * header->e_phentsize;
	}
	for (uint32_t left = 1 + random_below(seed, 12); left; left--)
		bytes[start + random_next(seed) % length] = (uint8_t)random_next(seed);
	write_file(to, bytes, kind == 2 ? random_next(seed) % size : size);
}
