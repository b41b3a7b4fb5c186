/* Opening untrusted ELF files, for both unwinding and naming. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/memory.h"

/** All zeros is the closed file. */
struct elf_file {
	Elf *elf;
	int fd;
	char *image;
};

/** Opens nothing but regular files, so it cannot hang on a FIFO or wake a device. */
int open_regular_file(const char *path, struct stat *status_ret);

/** Takes over @p fd, which may be negative. With ELF_C_READ, truncation cannot raise SIGBUS. */
bool elf_file_adopt(struct elf_file *file, int fd, Elf_Cmd access);
bool elf_file_open(struct elf_file *file, const char *path);
/** Works on a copy of the bytes. */
bool elf_file_open_image(struct elf_file *file, const void *image, size_t size);
/** Gives up the descriptor. What was read so far stays valid. */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/** @return Allocated; hexadecimal, or empty without one. */
char *elf_file_build_id(const struct elf_file *file);
char *hexadecimal(const void *bytes, size_t size);
/** @return NULL unless the section has contents in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_ret);
/** @return NULL unless the section has contents and they can be read. */
Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name,
				GElf_Shdr *header_ret);

/** The loaded parts of a file, which relate its offsets to the addresses in its tables. */
struct segments {
	ARRAY(GElf_Phdr) loads;
};

void segments_read(struct segments *segments, const struct elf_file *file);
bool segments_address(const struct segments *segments, uint64_t offset, uint64_t *address_ret);
bool segments_offset(const struct segments *segments, uint64_t address, uint64_t *offset_ret);
