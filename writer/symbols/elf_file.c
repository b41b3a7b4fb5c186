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
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF && gelf_getehdr(file->elf, &header))
		return true;
	elf_end(file->elf);
	cleanup_close(&file->fd);
	free(file->image);
	*file = (struct elf_file){ 0 };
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
	*file = (struct elf_file){ .fd = -1, .image = xmemdup(image, size) };
	file->elf = elf_memory(file->image, size);
	return keep_if_valid(file);
}

void elf_file_detach(struct elf_file *file)
{
	if (!file->elf || file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->fd);
	file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
	elf_file_detach(file);
	elf_end(file->elf);
	free(file->image);
	*file = (struct elf_file){ 0 };
}

char *hexadecimal(const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char *text = xcalloc(size + 1, 2);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = ((const uint8_t *)bytes)[i];
		text[2 * i] = digits[byte >> 4];
		text[2 * i + 1] = digits[byte & 15];
	}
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
	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header_ret) || header_ret->sh_type == SHT_NOBITS)
			continue;
		const char *own_name = elf_strptr(file->elf, names, header_ret->sh_name);
		if (own_name && strcmp(own_name, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name,
				GElf_Shdr *header_ret)
{
	Elf_Data *data = elf_getdata(elf_file_section(file, name, header_ret), NULL);
	return data && data->d_buf ? data : NULL;
}

void segments_read(struct segments *segments, const struct elf_file *file)
{
	GElf_Phdr header;
	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			array_append(&segments->loads, header);
}

bool segments_address(const struct segments *segments, uint64_t offset, uint64_t *address_ret)
{
	for (size_t i = 0; i < segments->loads.count; i++) {
		const GElf_Phdr *load = &segments->loads.items[i];
		if (offset - load->p_offset < load->p_filesz) {
			*address_ret = offset - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

bool segments_offset(const struct segments *segments, uint64_t address, uint64_t *offset_ret)
{
	for (size_t i = 0; i < segments->loads.count; i++) {
		const GElf_Phdr *load = &segments->loads.items[i];
		if (address - load->p_vaddr < load->p_filesz) {
			*offset_ret = address - load->p_vaddr + load->p_offset;
			return true;
		}
	}
	return false;
}
