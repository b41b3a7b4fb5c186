/* Opening untrusted ELF files, for both unwinding and naming. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "writer/symbols/cursor.h"

/** All zeros is the closed file. */
struct elf_file {
	Elf *elf;
	int fd;
	char *image;
	size_t image_size;
	ARRAY(void *) buffers; /**< Allocated contents of sections. */
};

/** Opens nothing but regular files, so it cannot hang on a FIFO or wake a device. */
int open_regular_file(const char *path, struct stat *status_ret);

/** Takes over @p fd, which may be negative. With ELF_C_READ, truncation cannot raise SIGBUS. */
bool elf_file_adopt(struct elf_file *file, int fd, Elf_Cmd access);
bool elf_file_open(struct elf_file *file, const char *path);
/** Works on a copy of the bytes. */
bool elf_file_open_image(struct elf_file *file, const void *image, size_t size);
/** Gives up the descriptor. The program headers and what was read so far stay valid. */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);
/** @return How many bytes there were at @p offset. */
size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);

/** @return Allocated; hexadecimal, or empty without one. */
char *elf_file_build_id(const struct elf_file *file);
char *hexadecimal(const void *bytes, size_t size);
/** @return NULL unless the section has contents in this file. @p header_ret may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_ret);
/** The decompressed contents; empty if there are none. ".debug_x" also finds ".zdebug_x". */
struct cursor elf_file_contents(const struct elf_file *file, const char *name);

/** These translate between offsets in the file and the addresses in its tables. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address_ret);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset_ret);

/** The loop over the program headers; @p header is a GElf_Phdr. */
#define elf_file_for_each_segment(header, file)                                                    \
	for (int index_ = 0; index_ < PN_XNUM && gelf_getphdr((file)->elf, index_, &(header));     \
	     index_++)
