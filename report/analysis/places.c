/* From a context to the line that the user can change. */
#include <fnmatch.h>

#include "report/analysis/topic.h"

/** Of the contexts on a path, the innermost of the highest rank is the user's place. */
enum rank_of_place {
	PLACE_NONE, /**< In the kernel, a runtime or a system header. */
	PLACE_INSTALLED,
	PLACE_OWN_WITHOUT_LINE,
	PLACE_OWN,
};

enum binary_kind {
	BINARY_UNKNOWN = 1,
	BINARY_RUNTIME,
	BINARY_INSTALLED, /**< Belongs to the distribution. It may be the program. */
	BINARY_OWN,
};

struct placed_context {
	uint32_t users; /**< Itself, an ancestor, or NONE. */
	uint8_t rank;	/**< Of that one. */
	uint8_t binary;
};

struct places {
	struct string_set texts;
	struct hash_map by_address;
	struct placed_context *contexts;
};

/* Wherever they are installed. A pattern stands before the version of a library. */
static const char *const runtimes[] = {
	"ld-linux*",	   "ld",	   "libc",	   "libm",
	"libmvec",	   "libpthread",   "libdl",	   "librt",
	"libgcc_s",	   "libatomic",	   "libstdc++",	   "libc++",
	"libc++abi",	   "libunwind",	   "libgfortran",  "libquadmath",
	"libgomp",	   "libomp",	   "libomptarget", "libiomp5",
	"libifcore*",	   "libimf",	   "libintlc",	   "libsvml",
	"libflang*",	   "lib[altm]san", "libubsan",	   "libcuda",
	"libcudart",	   "libcupti",	   "libamdhip64",  "libhsa-*",
	"librocprofiler*", "liblo2s_*",
};
static const char *const installed_binaries[] = {
	"/lib/*", "/lib64/*", "/bin/*", "/sbin/*", "/usr/lib*/*", "/usr/bin/*", "/usr/sbin/*",
};
/* The program's binary holds their inline functions and templates. */
static const char *const system_headers[] = {
	"*/usr/include/*",
	"*/include/c++/*",
	"*/lib*/gcc/*/include*/*",
	"*/lib*/clang/*/include/*",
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
/* Without lines, only its name shows the language's own code in the program's binary. */
static const char *const reserved_names[] = { "_*", "std::*", "* std::*(*", "*@plt" };

bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

static bool is_runtime(const char *path)
{
	if (!strcmp(path, "[kernel]") || !strcmp(path, "[vdso]"))
		return true;
	const char *name = base_name(path);
	if (!strstr(name, ".so"))
		return false;
	AUTO_FREE char *stem = xmemdup(name, strcspn(name, "."));
	if (matches_any(stem, runtimes, COUNT_OF(runtimes)))
		return true;
	/* As in libc-2.28.so, or the libgomp-a34b3233.so.1 of a Python wheel. */
	stem[strcspn(stem, "-")] = '\0';
	return matches_any(stem, runtimes, COUNT_OF(runtimes));
}

static enum binary_kind classify_binary(const char *path)
{
	if (!*path)
		return BINARY_UNKNOWN;
	if (is_runtime(path))
		return BINARY_RUNTIME;
	bool is_installed = matches_any(path, installed_binaries, COUNT_OF(installed_binaries));
	return is_installed ? BINARY_INSTALLED : BINARY_OWN;
}

static bool is_stack_frame(const struct region *region)
{
	return region->paradigm == OTF2_PARADIGM_SAMPLING;
}

/** Many contexts share a text, and patterns are slow. */
struct verdicts {
	struct hash_map binaries, headers;
};

static enum binary_kind binary_of(struct verdicts *known, const struct region *frame)
{
	uint64_t kind = hash_map_get(&known->binaries, (uintptr_t)frame->description, 0);
	if (!kind) {
		kind = classify_binary(frame->description);
		hash_map_put(&known->binaries, (uintptr_t)frame->description, 0, kind);
	}
	return (enum binary_kind)kind;
}

static bool is_system_header(struct verdicts *known, const char *file)
{
	uint64_t verdict = hash_map_get(&known->headers, (uintptr_t)file, 0);
	if (!verdict) {
		verdict = 1 + matches_any(file, system_headers, COUNT_OF(system_headers));
		hash_map_put(&known->headers, (uintptr_t)file, 0, verdict);
	}
	return verdict - 1;
}

/** Where the compiler has given an instruction no line, its function's stands in. */
static struct place source_of(const struct trace *trace, uint32_t index)
{
	const struct context *context = &trace->contexts.items[index];
	const struct region *region = &trace->regions.items[context->region];
	if (context->line)
		return (struct place){ context->file, "", context->line };
	if (is_stack_frame(region) && region->line)
		return (struct place){ region->file, "", region->line };
	return (struct place){ "", "", 0 };
}

static enum rank_of_place rank_context(struct analysis *analysis, struct verdicts *known,
				       uint32_t context, enum binary_kind binary)
{
	const struct region *region = &analysis->trace->regions.items[region_of(analysis, context)];
	struct place source = source_of(analysis->trace, context);
	if (binary == BINARY_RUNTIME || is_in_mpi(analysis, context) ||
	    is_system_header(known, source.file))
		return PLACE_NONE;
	/* A trace need not name binaries. Distributions make their sources' paths relative. */
	if (binary == BINARY_UNKNOWN && is_stack_frame(region) && *source.file != '/')
		return PLACE_NONE;
	if (source.line)
		return binary == BINARY_INSTALLED ? PLACE_INSTALLED : PLACE_OWN;
	if (region->role != OTF2_REGION_ROLE_FUNCTION ||
	    kind_of(analysis, context) != REGION_CODE ||
	    matches_any(region->name, reserved_names, COUNT_OF(reserved_names)))
		return PLACE_NONE;
	return binary == BINARY_INSTALLED ? PLACE_INSTALLED : PLACE_OWN_WITHOUT_LINE;
}

static void list_source_files(struct analysis *analysis)
{
	struct hash_map listed = { 0 };
	for (uint32_t i = 0; i < analysis->trace->contexts.count; i++) {
		const char *files[] = {
			analysis->trace->contexts.items[i].file,
			analysis->trace->regions.items[region_of(analysis, i)].file
		};
		for (size_t j = 0; j < COUNT_OF(files); j++) {
			const char *file = intern(analysis, files[j]);
			if (hash_map_get(&listed, (uintptr_t)file, 0))
				continue;
			hash_map_put(&listed, (uintptr_t)file, 0, 1);
			array_append(&analysis->source_files, file);
		}
	}
	hash_map_free(&listed);
}

void places_create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct places *places = analysis->places = xcalloc(1, sizeof(*places));
	places->contexts = xcalloc(trace->contexts.count + 1, sizeof(*places->contexts));
	struct verdicts known = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct region *region = &trace->regions.items[context->region];
		struct placed_context *placed = &places->contexts[i];
		*placed = context->parent == NONE
				  ? (struct placed_context){ NONE, PLACE_NONE, BINARY_UNKNOWN }
				  : places->contexts[context->parent];
		/* A construct or a call is in the binary of the frame above it. */
		if (is_stack_frame(region))
			placed->binary = (uint8_t)binary_of(&known, region);
		enum rank_of_place rank = rank_context(analysis, &known, i, placed->binary);
		if (rank != PLACE_NONE && rank >= placed->rank) {
			placed->users = i;
			placed->rank = (uint8_t)rank;
		}
	}
	hash_map_free(&known.binaries);
	hash_map_free(&known.headers);
	list_source_files(analysis);
}

void places_destroy(struct analysis *analysis)
{
	struct places *places = analysis->places;
	if (!places)
		return;
	string_set_free(&places->texts);
	hash_map_free(&places->by_address);
	free(places->contexts);
	array_free(&analysis->source_files);
	free(places);
}

const char *intern(struct analysis *analysis, const char *text)
{
	struct places *places = analysis->places;
	const char *known = hash_map_get_pointer(&places->by_address, (uintptr_t)text, 0);
	if (!known) {
		uint32_t number = string_set_add(&places->texts, text, strlen(text));
		known = places->texts.strings.items[number].text;
		hash_map_put(&places->by_address, (uintptr_t)text, 0, (uintptr_t)known);
	}
	return known;
}

bool is_users_code(const struct analysis *analysis, uint32_t context)
{
	return analysis->places->contexts[context].users == context;
}

bool is_users_line(const struct analysis *analysis, uint32_t context)
{
	return is_users_code(analysis, context) && source_of(analysis->trace, context).line;
}

const char *function_at(const struct trace *trace, uint32_t context)
{
	for (bool is_call = false; context != NONE;
	     context = trace->contexts.items[context].parent) {
		const struct region *region =
			&trace->regions.items[trace->contexts.items[context].region];
		if (region->role == OTF2_REGION_ROLE_FILE_IO) {
			is_call = true;
			continue;
		}
		if (region->paradigm != OTF2_PARADIGM_OPENMP &&
		    region->paradigm != OTF2_PARADIGM_USER &&
		    region->role != OTF2_REGION_ROLE_ARTIFICIAL)
			return region->name;
		/* An I/O call without a stack hangs below an open region, whoever has made it. */
		if (is_call && region->paradigm != OTF2_PARADIGM_OPENMP)
			break;
	}
	return "";
}

struct place users_place(const struct analysis *analysis, uint32_t context)
{
	uint32_t users = context == NONE ? NONE : analysis->places->contexts[context].users;
	if (users == NONE)
		return (struct place){ "", "", 0 };
	struct place place = source_of(analysis->trace, users);
	place.function = function_at(analysis->trace, users);
	return place;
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
	struct hash_map numbers = { 0 };
	for (uint32_t context = 0; context < amounts->count; context++) {
		if (!amounts->items[context])
			continue;
		struct place place = users_place(analysis, context);
		uintptr_t name =
			(uintptr_t)intern(analysis, place.line ? place.file : place.function);
		uint64_t number = hash_map_get(&numbers, name, place.line);
		if (!number) {
			number = sums.count + 1;
			hash_map_put(&numbers, name, place.line, number);
		}
		array_cover(&sums, number - 1);
		sums.items[number - 1].place = place;
		sums.items[number - 1].amount += amounts->items[context];
	}
	hash_map_free(&numbers);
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
