/*
 * Only kept_file.c holds descriptors: on NFS one keeps the program from removing the file's folder.
 * Tables are read rather than mapped, so a file that shrinks cannot raise SIGBUS.
 */
#include "writer/unwind/module.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "writer/symbols/elf_file.h"
#include "writer/unwind/mapped_file.h"

#define DELETED_SUFFIX " (deleted)"
#define PART_SIZE MIB

struct loaded_module {
	struct module module;
	/* Where it was last mapped, to find the file again. */
	int pid;
	struct mapping mapping;
	struct stat status; /* All zeros if the file was not found. */
	struct kept_file kept;
	bool is_elsewhere; /* It exists, but in another mount namespace. */

	bool has_tables;
	struct elf_file file;
	uint64_t entry;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf;
	struct go_table go;

	ARRAY(struct rule) rules;
	struct hash_map rule_by_offset;
};

static struct loaded_module *add_module(struct module_set *set, const char *path, char *build_id)
{
	struct loaded_module *loaded = xcalloc(1, sizeof(*loaded));
	loaded->module.path = xstrdup(path);
	loaded->module.build_id = build_id;
	array_append(&set->modules, loaded);
	return loaded;
}

static void destroy_module(struct loaded_module *loaded)
{
	array_for_each (rule, &loaded->rules)
		if (rule->kind == RULE_GENERAL)
			free(rule->general);
	array_free(&loaded->rules);
	hash_map_free(&loaded->rule_by_offset);
	if (loaded->eh_frame)
		dwarf_cfi_end(loaded->eh_frame);
	dwarf_end(loaded->dwarf);
	elf_file_close(&loaded->file);
	free(loaded->module.path);
	free(loaded->module.build_id);
	free(loaded);
}

void module_set_free(struct module_set *set)
{
	array_for_each (loaded, &set->modules) {
		kept_file_release(&(*loaded)->kept, &set->kept);
		destroy_module(*loaded);
	}
	array_free(&set->modules);
	string_set_free(&set->paths);
	hash_map_free(&set->by_identity);
}

static void read_go_table(struct loaded_module *loaded)
{
	GElf_Shdr header;
	struct cursor go = elf_file_contents(&loaded->file, ".gopclntab");
	if (!go.size)
		go = elf_file_contents(&loaded->file, ".data.rel.ro.gopclntab");
	if (go.size && elf_file_section(&loaded->file, ".text", &header))
		loaded->go = (struct go_table){ go.bytes, go.size, header.sh_addr };
}

/* Takes over @p file, which may be closed. */
static void read_tables(struct loaded_module *loaded, const struct elf_file *file)
{
	GElf_Ehdr header;
	GElf_Shdr section;
	loaded->has_tables = true;
	loaded->file = *file;
	if (gelf_getehdr(file->elf, &header) && header.e_machine == ARCH_ELF_MACHINE &&
	    header.e_ident[EI_CLASS] == ELFCLASS64) {
		elf_file_offset(file, header.e_entry, &loaded->entry);
		/* Without the section, libdw reads the whole file and leaks earlier reads. */
		if (!header.e_shoff || elf_file_section(file, ".eh_frame", &section))
			loaded->eh_frame = dwarf_getcfi_elf(file->elf);
		read_go_table(loaded);
		if (!loaded->go.bytes && (elf_file_section(file, ".debug_frame", &section) ||
					  elf_file_section(file, ".zdebug_frame", &section)))
			loaded->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	}
	elf_file_detach(&loaded->file);
}

/* Whether @p file holds the module's code, even though it may have been touched. */
static bool is_same_code(const struct loaded_module *loaded, const struct elf_file *file,
			 const struct stat *status)
{
	if (is_unchanged(status, &loaded->status))
		return true;
	AUTO_FREE char *build_id = elf_file_build_id(file);
	return *build_id && strcmp(build_id, loaded->module.build_id) == 0;
}

/* Takes over @p fd, which may be negative. */
static bool adopt_if_same(const struct loaded_module *loaded, struct elf_file *file, int fd)
{
	struct stat status;
	if (elf_file_adopt(file, fd, ELF_C_READ) &&
	    (fstat(fd, &status) || !is_same_code(loaded, file, &status)))
		elf_file_close(file);
	return file->elf;
}

static bool reopen(const struct loaded_module *loaded, struct elf_file *file)
{
	const struct kept_file *kept = &loaded->kept;
	if (loaded->module.image)
		return elf_file_open_image(file, loaded->module.image, loaded->module.image_size);
	if (kept->is_open && adopt_if_same(loaded, file, fcntl(kept->fd, F_DUPFD_CLOEXEC, 0)))
		return true;
	struct stat status;
	bool by_path;
	if (adopt_if_same(loaded, file,
			  mapped_file_open(loaded->pid, &loaded->mapping, &status, &by_path)))
		return true;
	return kept->bytes && elf_file_open_image(file, kept->bytes, kept->size);
}

static struct module *get_anonymous(struct module_set *set)
{
	if (!set->anonymous)
		set->anonymous = &add_module(set, "[anon]", xstrdup(""))->module;
	return set->anonymous;
}

/* The kernel gives every 64-bit process the same vDSO, so our own serves. */
static struct module *get_vdso(struct module_set *set)
{
	if (set->vdso)
		return set->vdso;
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return get_anonymous(set);
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	struct elf_file file;
	elf_file_open_image(&file, image, size);
	set->vdso = &add_module(set, "[vdso]", elf_file_build_id(&file))->module;
	elf_file_close(&file);
	set->vdso->image = image;
	set->vdso->image_size = size;
	set->vdso->is_file = true;
	return set->vdso;
}

static bool is_anonymous(const char *path)
{
	static const char *const names[] = { "//anon", "//toolong", "//enomem", "/dev/zero",
					     "/anon_hugepage" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(path, names[i]) == 0)
			return true;
	return *path != '/';
}

/* @param known The module with this path and inode so far, or NULL. */
static struct loaded_module *inspect_file(struct module_set *set, int pid,
					  const struct mapping *mapping,
					  struct loaded_module *known)
{
	struct stat status;
	struct elf_file file;
	bool by_path;
	int fd = mapped_file_open(pid, mapping, &status, &by_path);
	if (fd < 0)
		status = (struct stat){ 0 };
	elf_file_adopt(&file, fd, ELF_C_READ);

	struct loaded_module *loaded = known;
	if (!known || (file.elf && !is_same_code(known, &file, &status))) {
		loaded = add_module(set, mapping->path, elf_file_build_id(&file));
		loaded->module.is_file = true;
	}
	if (fd >= 0)
		loaded->status = status;
	if (file.elf) {
		loaded->is_elsewhere = !by_path && status.st_nlink;
		kept_file_take(&loaded->kept, &set->kept, file.fd, by_path ? mapping->path : NULL);
	}
	/* A file that only the process leads to must be read while the process lives. */
	if (!loaded->has_tables && file.elf && !by_path)
		read_tables(loaded, &file);
	else
		elf_file_close(&file);
	return loaded;
}

struct module *module_set_get(struct module_set *set, int pid, const struct mapping *mapping)
{
	/* A vDSO below 4 GiB is that of a 32-bit process. */
	if (strcmp(mapping->path, "[vdso]") == 0 && mapping->start > UINT32_MAX)
		return get_vdso(set);

	size_t length = strlen(mapping->path), suffix = strlen(DELETED_SUFFIX);
	if (length > suffix && strcmp(mapping->path + length - suffix, DELETED_SUFFIX) == 0)
		length -= suffix;
	uint32_t path_id = string_set_add(&set->paths, mapping->path, length);
	struct mapping named = *mapping;
	named.path = set->paths.strings.items[path_id].text;
	if (is_anonymous(named.path))
		return get_anonymous(set);

	uint64_t place = (mapping->device << 32 | mapping->device >> 32) ^ path_id;
	struct loaded_module *loaded =
		hash_map_get_pointer(&set->by_identity, place, mapping->inode);
	struct stat status;
	/* A program that is built anew often gets the inode number of the old one. */
	if (!loaded || stat(named.path, &status) || !is_unchanged(&status, &loaded->status)) {
		loaded = inspect_file(set, pid, &named, loaded);
		hash_map_put(&set->by_identity, place, mapping->inode, (uintptr_t)loaded);
	}
	loaded->pid = pid;
	loaded->mapping = named;
	return &loaded->module;
}

static void read_code(const struct code_reader *reader, uint64_t offset, uint8_t *bytes,
		      size_t size)
{
	ssize_t got = 0;
	if (!reader->image) {
		got = pread(reader->fd, bytes, size, (off_t)offset);
	} else if (offset < reader->image_size) {
		got = (ssize_t)min_u64(size, reader->image_size - offset);
		memcpy(bytes, (const char *)reader->image + offset, (size_t)got);
	}
	size_t filled = got < 0 ? 0 : (size_t)got;
	memset(bytes + filled, 0, size - filled);
}

static bool infer_rule(const struct loaded_module *loaded, uint64_t offset, bool after_call,
		       struct rule *rule_ret)
{
	struct elf_file file;
	if (!reopen(loaded, &file))
		return false;
	size_t image_size = loaded->module.image ? loaded->module.image_size : loaded->kept.size;
	struct code_reader code = { read_code, file.fd, file.image, image_size };
	bool found = arch_rule_from_code(&code, offset + after_call, after_call, loaded->entry,
					 rule_ret);
	elf_file_close(&file);
	return found;
}

static void need_tables(struct loaded_module *loaded)
{
	if (loaded->has_tables)
		return;
	struct elf_file file;
	reopen(loaded, &file);
	read_tables(loaded, &file);
}

static struct rule learn_rule(struct loaded_module *loaded, uint64_t offset, bool after_call)
{
	need_tables(loaded);
	uint64_t address;
	struct rule rule;
	if (elf_file_address(&loaded->file, offset, &address) &&
	    (cfi_find_rule(loaded->eh_frame, address, &rule) ||
	     go_find_rule(&loaded->go, address, &rule) ||
	     cfi_find_rule(dwarf_getcfi(loaded->dwarf), address, &rule) ||
	     infer_rule(loaded, offset, after_call, &rule)))
		return rule;
	return (struct rule){ .kind = RULE_FRAME_POINTER };
}

struct rule module_find_rule(struct module *module, uint64_t offset, bool after_call)
{
	if (!module->is_file)
		return (struct rule){ .kind = RULE_FRAME_POINTER };
	struct loaded_module *loaded = (struct loaded_module *)module;
	uint64_t number = hash_map_get(&loaded->rule_by_offset, offset, after_call);
	if (!number) {
		struct rule rule = learn_rule(loaded, offset, after_call);
		array_append(&loaded->rules, rule);
		number = loaded->rules.count;
		hash_map_put(&loaded->rule_by_offset, offset, after_call, number);
	}
	return loaded->rules.items[number - 1];
}

bool module_is_displaced(const struct module *module)
{
	const struct loaded_module *loaded = (const struct loaded_module *)module;
	struct stat status;
	return module->is_file && !module->image &&
	       (stat(module->path, &status) || !is_unchanged(&status, &loaded->status));
}

static void read_parts(int fd, module_part_taker *take, void *context)
{
	struct stat status;
	if (fstat(fd, &status))
		return;
	AUTO_FREE char *part = xcalloc(PART_SIZE, 1);
	ssize_t got;
	for (off_t offset = 0; (got = pread(fd, part, PART_SIZE, offset)) > 0; offset += got)
		take(context, (uint64_t)status.st_size, (uint64_t)offset, part, (size_t)got);
}

bool module_read_file(struct module *module, module_part_taker *take, void *context)
{
	struct loaded_module *loaded = (struct loaded_module *)module;
	const struct kept_file *kept = &loaded->kept;
	for (size_t offset = 0; offset < kept->size; offset += PART_SIZE)
		take(context, kept->size, offset, kept->bytes + offset,
		     min_u64(PART_SIZE, kept->size - offset));
	if (kept->bytes)
		return true;
	/* A container's large libraries would fill the spool of every run. */
	struct elf_file file;
	if (loaded->is_elsewhere || !reopen(loaded, &file))
		return false;
	read_parts(file.fd, take, context);
	elf_file_close(&file);
	return true;
}

void module_set_release_displaced(struct module_set *set)
{
	array_for_each (item, &set->modules) {
		struct loaded_module *loaded = *item;
		bool is_burden = loaded->kept.is_open ||
				 (loaded->kept.bytes && kept_total_is_high(&set->kept));
		if (!is_burden || !module_is_displaced(&loaded->module))
			continue;
		if (loaded->module.spool_id)
			need_tables(loaded);
		kept_file_release(&loaded->kept, &set->kept);
	}
}
