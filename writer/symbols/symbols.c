/* Each table is read when an address first needs it, and no descriptor stays open between calls. */
#include "writer/symbols/symbols.h"

#include <inttypes.h>

#include "writer/symbols/debug_file.h"
#include "writer/symbols/debug_info.h"
#include "writer/symbols/names.h"
#include "writer/symbols/unnamed.h"

struct binary {
	const char *path, *build_id, *debug_folder;
	struct debug_server *server;
	char *image;
	size_t image_size;
	bool source_lines, is_kernel;
	enum binary_state state;
	struct string_set names;

	bool has_symbols, has_functions, has_plt, has_debug_info;
	struct elf_file file, debug_file, packed_file;
	const char *debug_path;
	struct segments segments;
	struct symbol_table symbols, plt;
	struct ranges functions, plt_sections;
	struct elf_file dwarf_file;
	struct debug_info *debug_info;
};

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
		elf_file_open(file, binary->path);
	return check_build_id(binary->build_id, file);
}

static enum binary_state open_file(const struct binary *binary, struct elf_file *file)
{
	return binary_open_file(&(struct binary_description){ binary->path, binary->build_id,
							      binary->image,
							      .image_size = binary->image_size },
				file);
}

/* Dashes do not count. */
static bool is_same_boot(const char *boot_id)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	if (!file)
		return false;
	for (int next; (next = fgetc(file)) != EOF && next != '\n';) {
		boot_id += strspn(boot_id, "-");
		if (next != '-' && next != *boot_id++)
			return false;
	}
	return !*boot_id || *boot_id == '\n';
}

struct binary *binary_open(const struct binary_description *description, bool source_lines)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	binary->path = name_keep(&binary->names, description->path);
	binary->build_id = name_keep(&binary->names, description->build_id);
	binary->debug_folder = description->debug_folder
				       ? name_keep(&binary->names, description->debug_folder)
				       : SYSTEM_DEBUG_FOLDER;
	binary->server = source_lines ? description->server : NULL;
	binary->source_lines = source_lines;
	if (description->image) {
		binary->image = xmemdup(description->image, description->image_size);
		binary->image_size = description->image_size;
	}
	binary->is_kernel = strcmp(binary->path, "[kernel]") == 0;
	if (binary->is_kernel) {
		binary->state = is_same_boot(binary->build_id) ? BINARY_USABLE : BINARY_CHANGED;
	} else if (strcmp(binary->path, "[anon]") != 0) {
		struct elf_file file;
		binary->state = open_file(binary, &file);
		elf_file_close(&file);
	}
	return binary;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	debug_info_close(binary->debug_info);
	elf_file_close(&binary->dwarf_file);
	ranges_free(&binary->functions);
	ranges_free(&binary->plt_sections);
	symbol_table_free(&binary->symbols);
	symbol_table_free(&binary->plt);
	array_free(&binary->segments.loads);
	elf_file_close(&binary->file);
	elf_file_close(&binary->debug_file);
	elf_file_close(&binary->packed_file);
	string_set_free(&binary->names);
	free(binary->image);
	free(binary);
}

enum binary_state binary_state(const struct binary *binary)
{
	return binary->state;
}

static void read_elf_symbols(struct binary *binary)
{
	const struct elf_file *file = &binary->file;
	segments_read(&binary->segments, file);
	read_plt_sections(&binary->plt_sections, file);
	bool has_symtab = symbol_table_add_elf(&binary->symbols, file);
	bool has_dwarf = !binary->image && debug_file_has_dwarf(file);
	if (has_dwarf)
		binary->debug_path = binary->path;
	if (has_symtab && (has_dwarf || !binary->source_lines))
		return;
	char *found =
		debug_file_find(&binary->debug_file, file, binary->path, binary->debug_folder);
	if (!has_dwarf && !binary->image && !debug_file_has_dwarf(&binary->debug_file)) {
		struct elf_file fetched;
		AUTO_FREE char *build_id = elf_file_build_id(file);
		char *path = debug_file_fetch(&fetched, build_id, binary->server);
		if (path) {
			free(found);
			found = path;
			elf_file_close(&binary->debug_file);
			binary->debug_file = fetched;
		}
	}
	if (found && !has_dwarf && debug_file_has_dwarf(&binary->debug_file))
		binary->debug_path = name_keep(&binary->names, found);
	if (found && !has_symtab)
		has_symtab = symbol_table_add_elf(&binary->symbols, &binary->debug_file);
	free(found);
	if (!has_symtab && debug_file_unpack_symbols(&binary->packed_file, file))
		symbol_table_add_elf(&binary->symbols, &binary->packed_file);
}

static void need_symbols(struct binary *binary)
{
	if (binary->has_symbols || binary->state != BINARY_USABLE)
		return;
	binary->has_symbols = true;
	if (binary->is_kernel)
		symbol_table_add_kallsyms(&binary->symbols, "/proc/kallsyms", &binary->names);
	else if (open_file(binary, &binary->file) == BINARY_USABLE)
		read_elf_symbols(binary);
	elf_file_detach(&binary->file);
	elf_file_detach(&binary->debug_file);
	symbol_table_sort(&binary->symbols);
	if (binary->is_kernel && !binary->symbols.symbols.count)
		binary->state = BINARY_HIDDEN;
}

static const struct range *find_function(struct binary *binary, uint64_t address)
{
	struct elf_file file;
	if (!binary->has_functions && open_file(binary, &file) == BINARY_USABLE) {
		read_function_ranges(&binary->functions, &file);
		elf_file_close(&file);
	}
	binary->has_functions = true;
	return ranges_find(&binary->functions, address);
}

static struct symbol *find_plt_entry(struct binary *binary, uint64_t address)
{
	struct elf_file file;
	if (!binary->has_plt && open_file(binary, &file) == BINARY_USABLE) {
		read_plt_entries(&binary->plt, &file, &binary->symbols, &binary->names);
		elf_file_close(&file);
	}
	binary->has_plt = true;
	return symbol_table_find(&binary->plt, address);
}

static struct unit *find_unit(struct binary *binary, uint64_t address)
{
	if (!binary->source_lines || !binary->debug_path)
		return NULL;
	if (!binary->has_debug_info) {
		binary->has_debug_info = true;
		debug_file_open(&binary->dwarf_file, binary->debug_path);
		if (check_build_id(binary->build_id, &binary->dwarf_file) == BINARY_USABLE)
			binary->debug_info = debug_info_open(
				&binary->dwarf_file, binary->debug_path, binary->debug_folder,
				binary->server, &binary->names);
		elf_file_detach(&binary->dwarf_file);
	}
	return binary->debug_info ? debug_info_find_unit(binary->debug_info, address) : NULL;
}

static void name_by_symbol(struct binary *binary, struct symbol *symbol, const char *suffix,
			   struct source_frame *frame)
{
	if (!symbol->function) {
		AUTO_FREE char *folded = name_fold(symbol->name);
		AUTO_FREE char *readable = name_demangle(folded);
		symbol->linkage_name =
			name_adopt(&binary->names, xasprintf("%s%s", folded, suffix));
		symbol->function = name_adopt(&binary->names, xasprintf("%s%s", readable, suffix));
	}
	frame->function = symbol->function;
	frame->linkage_name = symbol->linkage_name;
}

static void name_by_number(struct binary *binary, uint64_t number, struct source_frame *frame)
{
	const char *slash = strrchr(binary->path, '/');
	char *name = xasprintf("%s+0x%" PRIx64, slash ? slash + 1 : binary->path, number);
	frame->function = frame->linkage_name = name_adopt(&binary->names, name);
}

static struct symbol *find_symbol(struct binary *binary, uint64_t address)
{
	struct symbol *symbol = symbol_table_find(&binary->symbols, address);
	if (!symbol || symbol->is_sized)
		return symbol;
	/* A bare label does not reach into the next function. */
	const struct range *function = find_function(binary, address);
	return function && function->start > symbol->start ? NULL : symbol;
}

/* gcc's symbol for a nested function or contained procedure is its name and a serial number. */
static bool is_numbered_form(const char *symbol, const char *function)
{
	const char *colon = strrchr(function, ':'), *name = colon ? colon + 1 : function;
	size_t length = strlen(name);
	return strncmp(symbol, name, length) == 0 && symbol[length] == '.' &&
	       !symbol[length + 1 + strspn(symbol + length + 1, "0123456789")];
}

size_t binary_resolve(struct binary *binary, uint64_t offset, struct source_frame *frames,
		      size_t capacity)
{
	need_symbols(binary);
	frames[0] = (struct source_frame){ 0 };
	uint64_t address = offset;
	if (!binary->is_kernel && !segments_address(&binary->segments, offset, &address)) {
		name_by_number(binary, offset, frames);
		return 1;
	}

	bool is_plt = ranges_find(&binary->plt_sections, address);
	struct unit *unit = is_plt ? NULL : find_unit(binary, address);
	size_t count = unit ? unit_resolve(unit, address, frames, capacity) : 1;
	struct source_frame described = frames[0];
	struct symbol *symbol =
		is_plt ? find_plt_entry(binary, address) : find_symbol(binary, address);
	if (symbol) {
		name_by_symbol(binary, symbol, is_plt ? "@plt" : "", frames);
		if (described.function && is_numbered_form(frames->function, described.function))
			frames->function = described.function;
	} else if (!described.function) {
		const struct range *function = find_function(binary, address);
		name_by_number(binary, function ? function->start : address, frames);
	}
	return count;
}
