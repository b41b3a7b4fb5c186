/* Joins what symbols and debug information say of an address into its frames. */
#include <dwarf.h>
#include <inttypes.h>

#include "writer/symbols/binary.h"
#include "writer/symbols/names.h"

/* Of constructs within constructs, each of which may have a wrapper. */
#define MAX_OUTLINED_NESTING 16
#define DIGITS "0123456789"

/** What is known of the function, not inlined, that holds an address. */
struct lookup {
	struct binary *binary;
	struct unit *unit; /**< May be NULL, as may the next two. */
	struct scope *scope;
	struct symbol *symbol;
	uint64_t entry;
};

static struct function named_by_number(struct binary *binary, uint64_t number)
{
	const char *name =
		name_adopt(&binary->names,
			   xasprintf("%s+0x%" PRIx64, basename(binary->description.path), number));
	return (struct function){ .name = name, .linkage_name = name };
}

static void name_by_symbol(struct binary *binary, struct symbol *symbol, const char *suffix,
			   struct function *function)
{
	if (!symbol->function) {
		AUTO_FREE char *folded = name_fold(symbol->name);
		AUTO_FREE char *readable = name_demangle(folded);
		symbol->linkage_name =
			name_adopt(&binary->names, xasprintf("%s%s", folded, suffix));
		symbol->function = name_adopt(&binary->names, xasprintf("%s%s", readable, suffix));
	}
	function->name = symbol->function;
	function->linkage_name = symbol->linkage_name;
}

/* gcc's symbol for a nested function is its name and a serial number. */
static bool is_numbered_form(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	return strncmp(symbol, name, length) == 0 && symbol[length] == '.' &&
	       !symbol[length + 1 + strspn(symbol + length + 1, DIGITS)];
}

static struct function outermost_function(const struct lookup *lookup, uint64_t address)
{
	struct binary *binary = lookup->binary;
	struct function function = { 0 };
	if (lookup->scope)
		function = *function_of(lookup->unit, &lookup->scope->die);
	if (lookup->symbol && !function.is_named) {
		struct function described = function;
		name_by_symbol(binary, lookup->symbol, "", &function);
		if (described.name && is_numbered_form(function.name, described.name))
			function = described;
	} else if (!function.name) {
		uint64_t start = binary_find_function(binary, address);
		function = named_by_number(binary, start ? start : address);
	}
	/* With -g1, clang describes only functions that have others inlined. */
	const struct line_row *row =
		lookup->unit && !function.line
			? line_table_find_entry(&lookup->unit->lines, lookup->entry)
			: NULL;
	if (row) {
		function.file = source_file_of_row(lookup->unit, row);
		function.line = row->line;
	}
	if (!function.file && lookup->symbol)
		function.file = symbol_table_distinguishing_file(&binary->symbols, lookup->symbol);
	return function;
}

/* gcc splits a function and inlines the part again, as a call from its own first line. */
static bool is_rejoined_part(const struct function *inlined, uint32_t call_line,
			     const struct function *caller)
{
	return inlined->name == caller->name && call_line == inlined->line;
}

/** Adds the inlined calls to the outermost frame, and gives each frame its line. */
static size_t add_inlined(const struct lookup *lookup, uint64_t address,
			  struct source_frame *frames, size_t capacity)
{
	struct unit *unit = lookup->unit;
	Dwarf_Die *calls[MAX_NESTING];
	size_t depth = 0, count = 1;
	for (struct scope *scope = unit_find_scope(unit, address);
	     scope && scope->caller && depth < MAX_NESTING; scope = unit_caller(unit, scope))
		calls[depth++] = &scope->die;
	const struct function *outer = depth ? function_of(unit, &lookup->scope->die) : NULL;
	while (depth--) {
		struct source_frame *caller = &frames[count - 1];
		const struct function *inlined = function_of(unit, calls[depth]);
		uint32_t line = die_number(calls[depth], DW_AT_call_line);
		/* A body is inlined only into its wrapper, or into the function that holds it. */
		if (!inlined->name || name_outlined_mark(inlined->linkage_name) ||
		    is_rejoined_part(inlined, line, outer))
			continue;
		outer = inlined;
		caller->file = source_file_of_die(unit->set, calls[depth], DW_AT_call_file);
		caller->line = line;
		if (count == capacity)
			return count;
		frames[count++] = (struct source_frame){ .function = *inlined };
	}
	const struct line_row *row = line_table_find(&unit->lines, address);
	frames[count - 1].file = source_file_of_row(unit, row);
	frames[count - 1].line = row ? row->line : 0;
	return count;
}

static struct lookup look_up(struct binary *binary, uint64_t address)
{
	struct lookup lookup = { .binary = binary, .unit = binary_find_unit(binary, address) };
	lookup.symbol = binary_find_symbol(binary, address);
	lookup.scope = lookup.unit ? unit_find_scope(lookup.unit, address) : NULL;
	if (lookup.scope)
		lookup.scope = unit_outermost(lookup.unit, lookup.scope);
	if (lookup.scope)
		lookup.entry = lookup.scope->entry;
	else if (lookup.symbol)
		lookup.entry = lookup.symbol->start;
	return lookup;
}

/**
 * A reference may have been moved out of an inlined function; the directive's own code has not.
 *
 * @return The first address with the directive's line from the reference on, or 0.
 */
static uint64_t find_directive(struct binary *binary, uint64_t reference,
			       const struct function *body)
{
	struct lookup lookup = look_up(binary, reference);
	for (uint64_t address = reference;
	     lookup.unit && lookup.symbol && address < lookup.symbol->end;) {
		const struct line_row *row = line_table_find(&lookup.unit->lines, address);
		if (!row || row->end <= address)
			break;
		if (row->line == body->line && source_file_of_row(lookup.unit, row) == body->file)
			return address;
		address = row->end;
	}
	return 0;
}

/** @return An address in the function that holds the body, or in the body's wrapper; or 0. */
static uint64_t find_use(struct binary *binary, uint64_t entry, const struct function *body)
{
	uint64_t first = 0;
	array_for_each (reference, binary_references(binary)) {
		if (reference->body != entry)
			continue;
		uint64_t directive = find_directive(binary, reference->address, body);
		if (directive)
			return directive;
		if (!first)
			first = reference->address;
	}
	return first;
}

/* With -g1, an inlined function may be known by no more than its own name. */
static bool fits_stem(const struct function *function, const struct function *stem)
{
	return !*stem->name || function->linkage_name == stem->linkage_name ||
	       strstr(stem->name, function->name) || strcmp(stem->name, "MAIN__") == 0;
}

/** The function that a body's symbol starts with. clang 14 leaves its name empty. */
static struct function stem_of(struct binary *binary, const struct function *body)
{
	const char *symbol = body->linkage_name;
	struct function stem = { .file = body->file };
	stem.linkage_name = name_adopt(
		&binary->names, xmemdup(symbol, (size_t)(name_outlined_mark(symbol) - symbol)));
	stem.name = name_adopt(&binary->names, name_demangle(stem.linkage_name));
	return stem;
}

static size_t resolve(struct binary *binary, uint64_t address, struct source_frame *frames,
		      size_t capacity, unsigned depth);

/** @return The body itself where nothing tells its holder. */
static struct function find_holder(const struct lookup *lookup, const struct function *body,
				   unsigned depth)
{
	struct binary *binary = lookup->binary;
	const struct function *described = NULL;
	if (lookup->scope)
		described = function_holding(lookup->unit, &lookup->scope->die);
	if (described)
		return *described;
	struct function stem = stem_of(binary, body);
	bool can_tell_more = (lookup->unit || !*stem.name) && depth < MAX_OUTLINED_NESTING;
	uint64_t use = can_tell_more ? find_use(binary, lookup->entry, body) : 0;
	AUTO_FREE struct source_frame *frames = xcalloc(MAX_NESTING, sizeof(*frames));
	size_t count = use ? resolve(binary, use, frames, MAX_NESTING, depth + 1) : 0;
	for (size_t i = count; i--;)
		if (fits_stem(&frames[i].function, &stem) &&
		    !name_outlined_mark(frames[i].function.linkage_name))
			return frames[i].function;
	if (lookup->unit)
		described = function_before(lookup->unit, &stem, body->line);
	if (described)
		return *described;
	return *stem.name ? stem : *body;
}

static struct function holder_of(const struct lookup *lookup, const struct function *body,
				 unsigned depth)
{
	struct binary *binary = lookup->binary;
	size_t link = hash_map_get(&binary->holder_by_body, lookup->entry, 0);
	if (link)
		return binary->holders.items[link - 1];
	struct function holder = find_holder(lookup, body, depth);
	array_append(&binary->holders, holder);
	hash_map_put(&binary->holder_by_body, lookup->entry, 0, binary->holders.count);
	return holder;
}

/* The number at the end of a body's symbol is all that tells a function's constructs apart. */
static struct construct construct_of(struct binary *binary, const struct function *body,
				     const struct function *holder)
{
	struct construct construct = { .name = holder->name,
				       .file = body->file,
				       .line = body->line,
				       .has_holder = holder->name != body->name };
	const char *number = strrchr(body->linkage_name, '.') + 1;
	if (construct.has_holder && strtoul(number, NULL, 10))
		construct.name =
			name_adopt(&binary->names, xasprintf("%s#%s", holder->name, number));
	return construct;
}

static size_t resolve(struct binary *binary, uint64_t address, struct source_frame *frames,
		      size_t capacity, unsigned depth)
{
	struct lookup lookup = look_up(binary, address);
	struct function function = outermost_function(&lookup, address);
	frames[0] = (struct source_frame){ 0 };
	if (name_outlined_mark(function.linkage_name)) {
		struct function body = function;
		function = holder_of(&lookup, &body, depth);
		frames->construct = construct_of(binary, &body, &function);
	}
	frames->function = function;
	return lookup.unit ? add_inlined(&lookup, address, frames, capacity) : 1;
}

size_t binary_resolve(struct binary *binary, uint64_t offset, struct source_frame *frames,
		      size_t capacity)
{
	binary_read_symbols(binary);
	uint64_t address = offset;
	bool is_loaded = binary->is_kernel || elf_file_address(&binary->file, offset, &address);
	if (is_loaded && !ranges_find(&binary->plt_sections, address))
		return resolve(binary, address, frames, capacity, 0);
	struct symbol *plt_entry = is_loaded ? binary_find_plt_entry(binary, address) : NULL;
	struct function function = { 0 };
	if (plt_entry)
		name_by_symbol(binary, plt_entry, "@plt", &function);
	else if (is_loaded)
		function = outermost_function(&(struct lookup){ .binary = binary }, address);
	else
		function = named_by_number(binary, offset);
	frames[0] = (struct source_frame){ .function = function };
	return 1;
}
