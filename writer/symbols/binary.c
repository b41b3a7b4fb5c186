/* Opens a binary and reads its tables. No descriptor stays open between calls. */
#include "writer/symbols/binary.h"

#include "base/procfs.h"
#include "writer/symbols/debug_file.h"
#include "writer/symbols/names.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

static enum binary_state check_build_id(const char *expected, struct elf_file *file)
{
	if (!file->elf)
		return BINARY_MISSING;
	AUTO_FREE char *build_id = elf_file_build_id(file);
	if (!*expected || strcasecmp(build_id, expected) == 0)
		return BINARY_USABLE;
	elf_file_close(file);
	return BINARY_CHANGED;
}

enum binary_state binary_open_file(const struct binary_description *binary, struct elf_file *file)
{
	*file = (struct elf_file){ 0 };
	if (binary->image)
		elf_file_open_image(file, binary->image, binary->image_size);
	else if (*binary->path != '[')
		elf_file_open(file, binary->copy_path ? binary->copy_path : binary->path);
	return check_build_id(binary->build_id, file);
}

static bool is_same_boot(const char *boot_id)
{
	AUTO_FREE char *own_line = read_text("/proc/sys/kernel/random/boot_id");
	AUTO_FREE char *line = xasprintf("%s\n", boot_id);
	return own_line && strcmp(own_line, line) == 0;
}

struct binary *binary_open(const struct binary_description *description, bool source_lines)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	struct binary_description *own = &binary->description;
	*own = *description;
	own->path = name_keep(&binary->names, own->path);
	own->build_id = name_keep(&binary->names, own->build_id);
	own->debug_folder = name_keep(&binary->names,
				      own->debug_folder ? own->debug_folder : SYSTEM_DEBUG_FOLDER);
	if (own->copy_path)
		own->copy_path = name_keep(&binary->names, own->copy_path);
	if (own->image)
		own->image = xmemdup(own->image, own->image_size);
	if (!source_lines)
		own->asks_servers = false;
	binary->source_lines = source_lines;
	binary->is_kernel = strcmp(own->path, "[kernel]") == 0;
	if (binary->is_kernel) {
		binary->state = is_same_boot(own->build_id) ? BINARY_USABLE : BINARY_CHANGED;
	} else if (strcmp(own->path, "[anon]") != 0) {
		struct elf_file file;
		binary->state = binary_open_file(&binary->description, &file);
		elf_file_close(&file);
	}
	return binary;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	debug_info_free(&binary->debug_info);
	cfi_table_free(&binary->eh_frame);
	elf_file_close(&binary->eh_frame_file);
	array_free(&binary->plt_sections);
	symbol_table_free(&binary->symbols);
	symbol_table_free(&binary->plt);
	elf_file_close(&binary->file);
	elf_file_close(&binary->debug_file);
	elf_file_close(&binary->mini_debug_file);
	string_set_free(&binary->names);
	array_free(&binary->references);
	array_free(&binary->holders);
	hash_map_free(&binary->holder_by_body);
	free((void *)binary->description.image);
	free(binary);
}

enum binary_state binary_state(const struct binary *binary)
{
	return binary->state;
}

static void read_elf_symbols(struct binary *binary)
{
	const struct elf_file *file = &binary->file;
	read_plt_sections(&binary->plt_sections, file);
	bool has_symtab = symbol_table_add_elf(&binary->symbols, file);
	binary->has_own_dwarf = !binary->description.image && debug_file_has_dwarf(file);
	if (has_symtab && (binary->has_own_dwarf || !binary->source_lines))
		return;
	AUTO_FREE char *found = debug_file_find(&binary->debug_file, file, &binary->description);
	if (!binary->has_own_dwarf && debug_file_has_dwarf(&binary->debug_file))
		binary->debug_path = name_keep(&binary->names, found);
	if (!has_symtab)
		has_symtab = symbol_table_add_elf(&binary->symbols, &binary->debug_file);
	if (!has_symtab && debug_file_open_mini(&binary->mini_debug_file, file))
		symbol_table_add_elf(&binary->symbols, &binary->mini_debug_file);
}

void binary_read_symbols(struct binary *binary)
{
	if (binary->has_symbols || binary->state != BINARY_USABLE)
		return;
	binary->has_symbols = true;
	if (binary->is_kernel)
		symbol_table_add_kallsyms(&binary->symbols, "/proc/kallsyms", &binary->names);
	else if (binary_open_file(&binary->description, &binary->file) == BINARY_USABLE)
		read_elf_symbols(binary);
	elf_file_detach(&binary->file);
	elf_file_detach(&binary->debug_file);
	symbol_table_sort(&binary->symbols);
	if (binary->is_kernel && !binary->symbols.symbols.count)
		binary->state = BINARY_HIDDEN;
}

uint64_t binary_find_function(struct binary *binary, uint64_t address)
{
	if (!binary->has_eh_frame) {
		binary->has_eh_frame = true;
		binary_open_file(&binary->description, &binary->eh_frame_file);
		cfi_table_read_eh_frame(&binary->eh_frame, &binary->eh_frame_file);
		elf_file_detach(&binary->eh_frame_file);
	}
	return cfi_table_find_function(&binary->eh_frame, address);
}

struct symbol *binary_find_plt_entry(struct binary *binary, uint64_t address)
{
	struct elf_file file;
	if (!binary->has_plt && binary_open_file(&binary->description, &file) == BINARY_USABLE) {
		read_plt_entries(&binary->plt, &file, &binary->symbols, &binary->names);
		elf_file_close(&file);
	}
	binary->has_plt = true;
	return symbol_table_find(&binary->plt, address);
}

static void open_debug_info(struct binary *binary)
{
	const struct binary_description *own = &binary->description;
	struct debug_info *info = &binary->debug_info;
	const char *path = binary->has_own_dwarf ? own->path : binary->debug_path;
	binary->has_debug_info = true;
	if (!binary->source_lines || !path)
		return;
	debug_file_open(&info->file,
			binary->has_own_dwarf && own->copy_path ? own->copy_path : path);
	info->units = (struct unit_set){ .symbols = &binary->symbols, .names = &binary->names };
	if (check_build_id(own->build_id, &info->file) == BINARY_USABLE)
		debug_info_read(info, path, own);
	elf_file_detach(&info->file);
}

struct unit *binary_find_unit(struct binary *binary, uint64_t address)
{
	if (!binary->has_debug_info)
		open_debug_info(binary);
	return binary->debug_info.dwarf ? debug_info_find_unit(&binary->debug_info, address) : NULL;
}

struct symbol *binary_find_symbol(struct binary *binary, uint64_t address)
{
	struct symbol *symbol = symbol_table_find(&binary->symbols, address);
	if (!symbol || symbol->is_sized)
		return symbol;
	/* A bare label does not reach into the next function. */
	return binary_find_function(binary, address) > symbol->start ? NULL : symbol;
}

const reference_list *binary_references(struct binary *binary)
{
	struct elf_file file;
	if (!binary->has_references &&
	    binary_open_file(&binary->description, &file) == BINARY_USABLE) {
		find_references(&binary->references, &file, &binary->symbols);
		elf_file_close(&file);
	}
	binary->has_references = true;
	return &binary->references;
}
