/* From a context to the line that the user can change. */
#include <fnmatch.h>

#include "report/analysis/topic.h"

struct places {
	struct string_set texts;
	struct table by_address;
	uint32_t *users_context; /**< By context: itself, an ancestor, or NONE. */
};

/* Debug information names glibc's sources relative to the top of its tree. */
static const char *const system_sources[] = {
	"/usr/include/*", "/usr/lib/*",	     "/usr/lib64/*", "/usr/src/debug/*",  "*/include/c++/*",
	"*/lib/gcc/*",	  "*/lib/clang/*",   "*/glibc-*",    "*sysdeps/*",	  "*libgomp/*",
	"*libgfortran/*", "*libstdc++-v3/*", "*libgcc/*",    "*openmp/runtime/*",
};
static const char *const toolkit_sources[] = {
	"/usr/local/cuda*/include/*",
	"*/targets/*-linux/include/*",
	"*/include/cuda_runtime*.h",
	"*/include/crt/*",
	"*/include/cccl/*",
	"*/include/thrust/*",
	"*/include/cub/*",
	"*.cudafe1.*",
	"/opt/rocm*/include/*",
	"*/include/hip/*",
};
static const char *const glibc_folders[] = {
	"csu",	 "debug", "dirent", "dlfcn",  "elf",	      "iconv",	"include", "intl",
	"io",	 "libio", "locale", "malloc", "math",	      "misc",	"nptl",	   "nss",
	"posix", "rt",	  "signal", "stdlib", "stdio-common", "string", "time",	   "wcsmbs",
};
static const char *const own_folders[] = { "preload", "ompt", "common" };

bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

static bool is_in_any(const char *path, const char *const *folders, size_t count)
{
	size_t length = strcspn(path, "/");
	for (size_t i = 0; i < count; i++)
		if (strlen(folders[i]) == length && !strncmp(path, folders[i], length))
			return true;
	return false;
}

static bool is_system_source(const char *path)
{
	if (matches_any(path, system_sources, COUNT_OF(system_sources)) ||
	    matches_any(path, toolkit_sources, COUNT_OF(toolkit_sources)))
		return true;
	/* The preloaded library was built from the same tree as this file. */
	static const char this_file[] = __FILE__;
	const char *in_tree = strstr(this_file, "report/analysis/places.c");
	size_t tree = in_tree ? (size_t)(in_tree - this_file) : 0;
	if (!strncmp(path, this_file, tree) &&
	    is_in_any(path + tree, own_folders, COUNT_OF(own_folders)))
		return true;
	return is_in_any(path + strspn(path, "./"), glibc_folders, COUNT_OF(glibc_folders)) &&
	       *path != '/';
}

void places_create(struct analysis *analysis)
{
	enum {
		USERS = 1,
		SYSTEMS
	};
	const struct trace *trace = analysis->trace;
	struct places *places = analysis->places = xcalloc(1, sizeof(*places));
	places->users_context = xcalloc(trace->contexts.count + 1, sizeof(uint32_t));
	struct table owners = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		uint64_t owner = table_get(&owners, (uintptr_t)context->file, 0);
		if (!owner) {
			owner = is_system_source(context->file) ? SYSTEMS : USERS;
			table_put(&owners, (uintptr_t)context->file, 0, owner);
		}
		uint32_t above =
			context->parent == NONE ? NONE : places->users_context[context->parent];
		places->users_context[i] =
			owner == USERS && context->line && !is_in_mpi(analysis, i) ? i : above;
	}
	table_free(&owners);
}

void places_destroy(struct analysis *analysis)
{
	struct places *places = analysis->places;
	if (!places)
		return;
	string_set_free(&places->texts);
	table_free(&places->by_address);
	free(places->users_context);
	free(places);
}

const char *intern(struct analysis *analysis, const char *text)
{
	struct places *places = analysis->places;
	const char *known = table_get_pointer(&places->by_address, (uintptr_t)text, 0);
	if (!known) {
		uint32_t number = string_set_add(&places->texts, text, strlen(text));
		known = places->texts.strings.items[number].text;
		table_put(&places->by_address, (uintptr_t)text, 0, (uintptr_t)known);
	}
	return known;
}

bool is_users_code(const struct analysis *analysis, uint32_t context)
{
	return analysis->places->users_context[context] == context;
}

const char *function_at(const struct trace *trace, uint32_t context)
{
	for (; context != NONE; context = trace->contexts.items[context].parent) {
		const struct region *region =
			&trace->regions.items[trace->contexts.items[context].region];
		/* The path above an I/O call is that of the open regions, not of its caller. */
		if (region->role == OTF2_REGION_ROLE_FILE_IO)
			break;
		if (region->paradigm != OTF2_PARADIGM_OPENMP &&
		    region->paradigm != OTF2_PARADIGM_USER &&
		    region->role != OTF2_REGION_ROLE_ARTIFICIAL)
			return region->name;
	}
	return "";
}

struct place users_place(const struct analysis *analysis, uint32_t context)
{
	if (context == NONE)
		return (struct place){ "", "", 0 };
	uint32_t users = analysis->places->users_context[context];
	if (users == NONE)
		return (struct place){ "", function_at(analysis->trace, context), 0 };
	const struct context *found = &analysis->trace->contexts.items[users];
	return (struct place){ found->file, function_at(analysis->trace, users), found->line };
}

void tally_add(tally *amounts, uint32_t context, uint64_t amount)
{
	array_cover(amounts, context);
	amounts->items[context] += amount;
}

static int compare_charges(const void *a, const void *b)
{
	return descending(((const struct charge *)a)->amount, ((const struct charge *)b)->amount);
}

charges charge_users_lines(struct analysis *analysis, const tally *amounts)
{
	charges sums = { 0 };
	struct table numbers = { 0 };
	for (uint32_t context = 0; context < amounts->count; context++) {
		if (!amounts->items[context])
			continue;
		struct place place = users_place(analysis, context);
		uintptr_t name =
			(uintptr_t)intern(analysis, place.line ? place.file : place.function);
		uint64_t number = table_get(&numbers, name, place.line);
		if (!number) {
			number = sums.count + 1;
			table_put(&numbers, name, place.line, number);
		}
		array_cover(&sums, number - 1);
		sums.items[number - 1].place = place;
		sums.items[number - 1].amount += amounts->items[context];
	}
	table_free(&numbers);
	array_sort(&sums, compare_charges);
	return sums;
}

struct charge largest_charge(struct analysis *analysis, const tally *amounts)
{
	charges sums = charge_users_lines(analysis, amounts);
	struct charge largest =
		sums.count ? sums.items[0] : (struct charge){ users_place(analysis, NONE), 0 };
	array_free(&sums);
	return largest;
}

char *describe_place(struct place place)
{
	if (!place.line)
		return xstrdup(*place.function ? place.function : "code without symbols");
	if (!*place.function)
		return xasprintf("%s:%u", base_name(place.file), place.line);
	return xasprintf("%s (%s:%u)", place.function, base_name(place.file), place.line);
}
