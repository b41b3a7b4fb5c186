#include "writer/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#define MAX_BUILD_ID_SIZE 64

/* libelf keeps the version in a global, so it is set before there are threads. */
__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

int open_regular_file(const char *path, struct stat *status_ret)
{
	if (stat(path, status_ret) || !S_ISREG(status_ret->st_mode))
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd >= 0 && (fstat(fd, status_ret) || !S_ISREG(status_ret->st_mode))) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool keep_if_valid(struct elf_file *file)
{
	GElf_Ehdr header;
	if (gelf_getehdr(file->elf, &header))
		return true;
	if (!file->elf)
		cleanup_close(&file->fd);
	elf_file_close(file);
	return false;
}

bool elf_file_adopt(struct elf_file *file, int fd, Elf_Cmd access)
{
	*file = (struct elf_file){ .elf = fd < 0 ? NULL : elf_begin(fd, access, NULL), .fd = fd };
	return keep_if_valid(file);
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;
	return elf_file_adopt(file, open_regular_file(path, &status), ELF_C_READ);
}

bool elf_file_open_image(struct elf_file *file, const void *image, size_t size)
{
	*file = (struct elf_file){ .fd = -1, .image = xmemdup(image, size), .image_size = size };
	file->elf = elf_memory(file->image, size);
	return keep_if_valid(file);
}

void elf_file_detach(struct elf_file *file)
{
	if (!file->elf || file->fd < 0)
		return;
	gelf_getphdr(file->elf, 0, &(GElf_Phdr){ 0 });
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->fd);
	file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
	if (file->elf)
		cleanup_close(&file->fd);
	elf_end(file->elf);
	free(file->image);
	array_for_each (buffer, &file->buffers)
		free(*buffer);
	array_free(&file->buffers);
	*file = (struct elf_file){ 0 };
}

size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
	if (!file->image) {
		ssize_t got = pread(file->fd, bytes, size, (off_t)offset);
		return got < 0 ? 0 : (size_t)got;
	}
	if (offset >= file->image_size)
		return 0;
	size = min_u64(size, file->image_size - offset);
	memcpy(bytes, file->image + offset, size);
	return size;
}

char *hexadecimal(const void *bytes, size_t size)
{
	char *text = xcalloc(size + 1, 2);
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

char *elf_file_build_id(const struct elf_file *file)
{
	const void *bytes = NULL;
	ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
	return hexadecimal(bytes, size > 0 && size <= MAX_BUILD_ID_SIZE ? (size_t)size : 0);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_ret)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *own_name = elf_strptr(file->elf, names, header.sh_name);
		if (!own_name || strcmp(own_name, name) != 0)
			continue;
		if (header_ret)
			*header_ret = header;
		return section;
	}
	return NULL;
}

struct cursor elf_file_contents(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	if (!section) {
		AUTO_FREE char *older_name = xasprintf(".z%s", name + 1);
		section = elf_file_section(file, older_name, NULL);
		/* This fails, and does no harm, if libdw has decompressed the section already. */
		elf_compress_gnu(section, 0, 0);
	} else if (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0) {
		return (struct cursor){ 0 };
	}
	return cursor_of(elf_getdata(section, NULL));
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address_ret)
{
	GElf_Phdr segment;
	elf_file_for_each_segment (segment, file) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address_ret = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset_ret)
{
	GElf_Phdr segment;
	elf_file_for_each_segment (segment, file) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset_ret = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}
