/*
 * Only a file_backup holds descriptors: on NFS one keeps the program from removing the file's
 * folder. Tables are read rather than mapped, so a file that shrinks cannot raise SIGBUS.
 */
#include "writer/unwind/dso.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "base/string_set.h"
#include "writer/symbols/machine_code.h"
#include "writer/symbols/names.h"
#include "writer/symbols/symbol_table.h"
#include "writer/unwind/mapped_file.h"
#include "writer/unwind/rule.h"

#define DELETED_SUFFIX " (deleted)"
#define PART_SIZE MIB
/** Each takes a search through the symbols. */
#define MOST_VARIABLES 256
#define MOST_CALLS 1024

struct loaded_dso {
	struct dso dso;
	/* Where it was last mapped, to find the file again. */
	int pid;
	struct mapping mapping;
	struct stat status; /* All zeros if the file was not found. */
	struct file_backup backup;
	bool is_elsewhere; /* It exists, but in another mount namespace. */

	bool has_tables;
	struct elf_file file;
	bool is_native; /* Its code is for this processor. */
	struct cfi_table eh_frame, debug_frame;
	struct go_table go;
	struct hash_map
		frame_sizes;	   /* By function: the size plus 2, or 1 without a frame pointer. */
	struct hash_map variables; /* By address: a name from variable_names, which may be empty. */
	struct string_set variable_names;
	struct hash_map called; /* By call and library: the offset of the function plus 1. */
};

struct dso_set {
	ARRAY(struct loaded_dso *) dsos;
	struct string_set paths;
	struct hash_map by_identity;
	struct dso *anonymous, *vdso;
	struct backup_usage backups;
};

static struct loaded_dso *add_dso(struct dso_set *set, const char *path, char *build_id)
{
	struct loaded_dso *loaded = xcalloc(1, sizeof(*loaded));
	loaded->dso.path = xstrdup(path);
	loaded->dso.build_id = build_id;
	array_append(&set->dsos, loaded);
	return loaded;
}

struct dso_set *dso_set_create(void)
{
	return xcalloc(1, sizeof(struct dso_set));
}

void dso_set_destroy(struct dso_set *set)
{
	array_for_each (item, &set->dsos) {
		struct loaded_dso *loaded = *item;
		file_backup_release(&loaded->backup, &set->backups);
		cfi_table_free(&loaded->eh_frame);
		cfi_table_free(&loaded->debug_frame);
		elf_file_close(&loaded->file);
		hash_map_free(&loaded->frame_sizes);
		hash_map_free(&loaded->variables);
		hash_map_free(&loaded->called);
		string_set_free(&loaded->variable_names);
		free(loaded->dso.path);
		free(loaded->dso.build_id);
		free(loaded);
	}
	array_free(&set->dsos);
	string_set_free(&set->paths);
	hash_map_free(&set->by_identity);
	free(set);
}

/* Takes over @p file, which may be closed. */
static void read_tables(struct loaded_dso *loaded, const struct elf_file *file)
{
	GElf_Ehdr header;
	loaded->has_tables = true;
	loaded->file = *file;
	loaded->is_native = gelf_getehdr(file->elf, &header) &&
			    header.e_machine == ARCH_ELF_MACHINE &&
			    header.e_ident[EI_CLASS] == ELFCLASS64;
	if (loaded->is_native) {
		cfi_table_read_eh_frame(&loaded->eh_frame, file);
		loaded->go = go_table_read(file);
		if (!loaded->go.contents.size)
			cfi_table_read_debug_frame(&loaded->debug_frame, file);
	}
	if (loaded->is_native && header.e_machine == EM_AARCH64) {
		cfi_table_drop_signing(&loaded->eh_frame);
		cfi_table_drop_signing(&loaded->debug_frame);
	}
	elf_file_detach(&loaded->file);
}

/* Whether @p file holds the DSO's code, even though it may have been touched. */
static bool is_same_code(const struct loaded_dso *loaded, const struct elf_file *file,
			 const struct stat *status)
{
	if (file_is_unchanged(status, &loaded->status))
		return true;
	AUTO_FREE char *build_id = elf_file_build_id(file);
	return *build_id && strcmp(build_id, loaded->dso.build_id) == 0;
}

/* Takes over @p fd, which may be negative. */
static bool adopt_if_same(const struct loaded_dso *loaded, struct elf_file *file, int fd)
{
	struct stat status;
	if (!elf_file_adopt(file, fd, ELF_C_READ))
		return false;
	if (fstat(fd, &status) || !is_same_code(loaded, file, &status))
		elf_file_close(file);
	return file->elf;
}

static bool reopen(const struct loaded_dso *loaded, struct elf_file *file)
{
	const struct file_backup *backup = &loaded->backup;
	if (loaded->dso.image)
		return elf_file_open_image(file, loaded->dso.image, loaded->dso.image_size);
	if (backup->is_open && adopt_if_same(loaded, file, fcntl(backup->fd, F_DUPFD_CLOEXEC, 0)))
		return true;
	struct stat status;
	bool by_path;
	int fd = mapped_file_open(loaded->pid, &loaded->mapping, &status, &by_path);
	if (adopt_if_same(loaded, file, fd))
		return true;
	return backup->bytes && elf_file_open_image(file, backup->bytes, backup->size);
}

static struct dso *get_anonymous(struct dso_set *set)
{
	if (!set->anonymous)
		set->anonymous = &add_dso(set, "[anon]", xstrdup(""))->dso;
	return set->anonymous;
}

/* The kernel gives every 64-bit process the same vDSO, so our own serves. */
static struct dso *get_vdso(struct dso_set *set)
{
	if (set->vdso)
		return set->vdso;
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return get_anonymous(set);
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	struct elf_file file;
	elf_file_open_image(&file, image, size);
	set->vdso = &add_dso(set, "[vdso]", elf_file_build_id(&file))->dso;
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

/* @param known The DSO with this path and inode so far, or NULL. */
static struct loaded_dso *inspect_file(struct dso_set *set, int pid, const struct mapping *mapping,
				       struct loaded_dso *known)
{
	struct stat status;
	struct elf_file file;
	bool by_path;
	int fd = mapped_file_open(pid, mapping, &status, &by_path);
	if (fd < 0)
		status = (struct stat){ 0 };
	elf_file_adopt(&file, fd, ELF_C_READ);

	struct loaded_dso *loaded = known;
	if (!known || (file.elf && !is_same_code(known, &file, &status))) {
		loaded = add_dso(set, mapping->path, elf_file_build_id(&file));
		loaded->dso.is_file = true;
	}
	if (fd >= 0)
		loaded->status = status;
	if (file.elf) {
		loaded->is_elsewhere = !by_path && status.st_nlink;
		file_backup_take(&loaded->backup, &set->backups, file.fd,
				 by_path ? mapping->path : NULL);
	}
	/* A file that only the process leads to must be read while the process lives. */
	if (!loaded->has_tables && file.elf && !by_path)
		read_tables(loaded, &file);
	else
		elf_file_close(&file);
	return loaded;
}

struct dso *dso_set_get(struct dso_set *set, int pid, const struct mapping *mapping)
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

	uint64_t key = (mapping->device << 32 | mapping->device >> 32) ^ path_id;
	struct loaded_dso *loaded = hash_map_get_pointer(&set->by_identity, key, mapping->inode);
	struct stat status;
	/* A program that is built anew often gets the inode number of the old one. */
	if (!loaded || stat(named.path, &status) || !file_is_unchanged(&status, &loaded->status)) {
		loaded = inspect_file(set, pid, &named, loaded);
		hash_map_put(&set->by_identity, key, mapping->inode, (uintptr_t)loaded);
	}
	loaded->pid = pid;
	loaded->mapping = named;
	return &loaded->dso;
}

static void need_tables(struct loaded_dso *loaded)
{
	if (loaded->has_tables)
		return;
	struct elf_file file;
	reopen(loaded, &file);
	read_tables(loaded, &file);
}

static bool is_native(struct loaded_dso *loaded)
{
	if (loaded->dso.is_file)
		need_tables(loaded);
	return loaded->is_native;
}

static bool address_at(struct loaded_dso *loaded, uint64_t offset, uint64_t *address_ret)
{
	return is_native(loaded) && elf_file_address(&loaded->file, offset, address_ret);
}

static bool find_in_tables(const struct loaded_dso *loaded, uint64_t address, struct rule *rule_ret)
{
	return cfi_find_rule(&loaded->eh_frame, address, rule_ret) ||
	       go_find_rule(&loaded->go, address, rule_ret) ||
	       cfi_find_rule(&loaded->debug_frame, address, rule_ret);
}

/**
 * Old kernels' vDSO has an inexact table for the return from a signal. On Arm, that of clone takes
 * the new thread for the old one.
 */
static bool may_be_inexact(const struct dso *dso, const struct rule *listed, bool after_call)
{
	if (dso->image)
		return listed->kind != RULE_GENERAL;
	return HAS_LINK_REGISTER && !after_call && listed->kind == RULE_COMPACT &&
	       !listed->return_at;
}

void dso_find_rule(struct dso *dso, uint64_t offset, bool after_call, struct rule *rule_ret)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	*rule_ret = (struct rule){ .kind = RULE_FRAME_POINTER };
	uint64_t address;
	if (!address_at(loaded, offset, &address))
		return;
	struct elf_file code;
	bool is_listed = find_in_tables(loaded, address, rule_ret);
	if ((is_listed && !may_be_inexact(dso, rule_ret, after_call)) || !reopen(loaded, &code))
		return;
	struct rule inferred;
	if (arch_rule_from_code(&code, after_call ? offset + 1 : offset, after_call, &inferred) &&
	    (!is_listed || inferred.kind == RULE_SIGNAL_FRAME || inferred.flags & RULE_AFTER_CLONE))
		*rule_ret = inferred;
	elf_file_close(&code);
}

uint64_t dso_function_start(struct dso *dso, uint64_t offset)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	uint64_t address;
	uint64_t function = address_at(loaded, offset, &address)
				    ? cfi_table_find_function(&loaded->eh_frame, address)
				    : 0;
	return function ? offset - (address - function) : 0;
}

bool dso_frame_size(struct dso *dso, uint64_t offset, uint64_t *size_ret)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	uint64_t function = dso_function_start(dso, offset);
	uint64_t known = hash_map_get(&loaded->frame_sizes, function, 0);
	struct elf_file code;
	if (function && !known && reopen(loaded, &code)) {
		known = arch_frame_size(&code, function, size_ret) ? *size_ret + 2 : 1;
		hash_map_put(&loaded->frame_sizes, function, 0, known);
		elf_file_close(&code);
	}
	*size_ret = known - 2;
	return known >= 2;
}

static uint64_t find_called_function(struct loaded_dso *caller, uint64_t offset,
				     struct loaded_dso *library)
{
	struct elf_file file;
	if (!is_native(caller) || !is_native(library) || !reopen(caller, &file))
		return 0;
	uint64_t address = address_called_at(&file, offset + 1 - CALL_SIZE, CALL_SIZE);
	AUTO_FREE char *name = address ? import_at(&file, address) : NULL;
	elf_file_close(&file);
	if ((!name && library != caller) || !reopen(library, &file))
		return 0;
	if (name)
		address = symbol_address_of_export(&file, name);
	uint64_t function = 0;
	if (address)
		elf_file_offset(&file, address, &function);
	elf_file_close(&file);
	return function;
}

uint64_t dso_called_function(struct dso *dso, uint64_t offset, struct dso *library)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	uint64_t known = hash_map_get(&loaded->called, offset, (uintptr_t)library);
	if (!known && loaded->called.count < MOST_CALLS) {
		known = find_called_function(loaded, offset, (struct loaded_dso *)library) + 1;
		hash_map_put(&loaded->called, offset, (uintptr_t)library, known);
	}
	return known ? known - 1 : 0;
}

static bool address_after_code(const struct elf_file *file, uint64_t offset, uint64_t *address_ret)
{
	GElf_Phdr segment;
	*address_ret = 0;
	elf_file_for_each_segment (segment, file) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			*address_ret = offset - segment.p_offset + segment.p_vaddr;
		else if (segment.p_type == PT_LOAD && *address_ret &&
			 *address_ret - segment.p_vaddr < segment.p_memsz)
			return true;
	}
	return false;
}

const char *dso_variable_name(struct dso *dso, uint64_t offset)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	uint64_t address;
	if (!is_native(loaded) || !address_after_code(&loaded->file, offset, &address))
		return NULL;
	const char *name = hash_map_get_pointer(&loaded->variables, address, 0);
	struct elf_file file;
	if (!name && loaded->variables.count < MOST_VARIABLES && reopen(loaded, &file)) {
		name = name_adopt(&loaded->variable_names, symbol_name_of_variable(&file, address));
		hash_map_put(&loaded->variables, address, 0, (uintptr_t)name);
		elf_file_close(&file);
	}
	return name && *name ? name : NULL;
}

bool dso_is_displaced(const struct dso *dso)
{
	const struct loaded_dso *loaded = (const struct loaded_dso *)dso;
	struct stat status;
	return dso->is_file && !dso->image &&
	       (stat(dso->path, &status) || !file_is_unchanged(&status, &loaded->status));
}

static void read_parts(int fd, dso_part_taker *take, void *context)
{
	struct stat status;
	if (fstat(fd, &status))
		return;
	AUTO_FREE char *part = xcalloc(PART_SIZE, 1);
	ssize_t got;
	for (off_t offset = 0; (got = pread(fd, part, PART_SIZE, offset)) > 0; offset += got)
		take(context, (uint64_t)status.st_size, (uint64_t)offset, part, (size_t)got);
}

bool dso_read_file(struct dso *dso, dso_part_taker *take, void *context)
{
	struct loaded_dso *loaded = (struct loaded_dso *)dso;
	const struct file_backup *backup = &loaded->backup;
	for (size_t offset = 0; offset < backup->size; offset += PART_SIZE)
		take(context, backup->size, offset, backup->bytes + offset,
		     min_u64(PART_SIZE, backup->size - offset));
	if (backup->bytes)
		return true;
	/* A container's large libraries would fill the spool of every run. */
	struct elf_file file;
	if (loaded->is_elsewhere || !reopen(loaded, &file))
		return false;
	read_parts(file.fd, take, context);
	elf_file_close(&file);
	return true;
}

void dso_set_release_displaced(struct dso_set *set)
{
	array_for_each (item, &set->dsos) {
		struct loaded_dso *loaded = *item;
		bool is_costly = loaded->backup.is_open ||
				 (loaded->backup.bytes && backup_usage_is_high(&set->backups));
		if (!is_costly || !dso_is_displaced(&loaded->dso))
			continue;
		if (loaded->dso.spool_id)
			need_tables(loaded);
		file_backup_release(&loaded->backup, &set->backups);
	}
}
