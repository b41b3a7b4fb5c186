#include "report/analysis/core/user_code.h"

#include "base/strings.h"
#include "report/analysis/core/short_names.h"

/** Of the contexts on a call path, the innermost with the highest of these is the user's. */
enum ownership {
	NOT_USERS, /**< In the kernel, a runtime or a system header. */
	INSTALLED_CODE,
	OWN_CODE_WITHOUT_LINE,
	OWN_CODE,
};

enum binary_kind {
	BINARY_UNKNOWN = 1,
	BINARY_RUNTIME,
	BINARY_INSTALLED, /**< Belongs to the distribution. It may be the program. */
	BINARY_OWN,
};

struct context_owner {
	uint32_t users;	   /**< Itself, an ancestor, or NONE. */
	uint8_t ownership; /**< Of that one. */
	uint8_t binary;
};

struct user_code {
	struct string_set texts;
	struct hash_map by_address;
	file_list source_files;
	struct context_owner *contexts;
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

enum file_kind {
	SYSTEM_HEADER = 1,
	OTHER_FILE,
};

/** Many contexts share a text, and patterns are slow. */
struct pattern_cache {
	struct hash_map binaries, headers;
};

static enum binary_kind binary_of(struct pattern_cache *known, const struct region *frame)
{
	uint64_t kind = hash_map_get(&known->binaries, (uintptr_t)frame->description, 0);
	if (!kind) {
		kind = classify_binary(frame->description);
		hash_map_put(&known->binaries, (uintptr_t)frame->description, 0, kind);
	}
	return (enum binary_kind)kind;
}

static bool is_system_header(struct pattern_cache *known, const char *file)
{
	uint64_t kind = hash_map_get(&known->headers, (uintptr_t)file, 0);
	if (!kind) {
		bool matches = matches_any(file, system_headers, COUNT_OF(system_headers));
		kind = matches ? SYSTEM_HEADER : OTHER_FILE;
		hash_map_put(&known->headers, (uintptr_t)file, 0, kind);
	}
	return kind == SYSTEM_HEADER;
}

/** Where the compiler has given an instruction no line, its function's stands in. */
static struct source_location source_of(const struct trace *trace, uint32_t index)
{
	const struct context *context = &trace->contexts.items[index];
	const struct region *region = &trace->regions.items[context->region];
	if (context->line)
		return (struct source_location){ .file = context->file,
						 .function = "",
						 .line = context->line };
	if ((is_stack_frame(region) || region->paradigm == OTF2_PARADIGM_COMPILER) && region->line)
		return (struct source_location){ .file = region->file,
						 .function = "",
						 .line = region->line };
	return UNKNOWN_SOURCE;
}

/** Code without a symbol is named after its binary, such as Python's _ssl.so. */
static bool has_reserved_name(const struct run *run, uint32_t context)
{
	const char *name = name_of(run, context), *binary = binary_at(run, context);
	return matches_any(name, reserved_names, COUNT_OF(reserved_names)) &&
	       !(*binary && starts_with(name, binary));
}

static enum ownership ownership_of(struct run *run, struct pattern_cache *known, uint32_t context,
				   enum binary_kind binary)
{
	const struct region *region = &run->trace->regions.items[region_of(run, context)];
	struct source_location source = source_of(run->trace, context);
	if (binary == BINARY_RUNTIME || is_in_mpi(run, context) ||
	    is_system_header(known, source.file))
		return NOT_USERS;
	/* A trace need not name binaries. Distributions make their sources' paths relative. */
	if (binary == BINARY_UNKNOWN && is_stack_frame(region) && *source.file != '/')
		return NOT_USERS;
	if (source.line)
		return binary == BINARY_INSTALLED ? INSTALLED_CODE : OWN_CODE;
	if (region->role != OTF2_REGION_ROLE_FUNCTION || kind_of(run, context) != REGION_CODE ||
	    has_reserved_name(run, context))
		return NOT_USERS;
	return binary == BINARY_INSTALLED ? INSTALLED_CODE : OWN_CODE_WITHOUT_LINE;
}

/** Precedes any other use of intern(). */
static void list_source_files(struct run *run)
{
	for (uint32_t i = 0; i < run->trace->contexts.count; i++) {
		intern(run, run->trace->contexts.items[i].file);
		intern(run, run->trace->regions.items[region_of(run, i)].file);
	}
	array_for_each (file, &run->user_code->texts.strings)
		array_append(&run->user_code->source_files, file->text);
}

void user_code_create(struct run *run)
{
	const struct trace *trace = run->trace;
	struct user_code *user_code = run->user_code = xcalloc(1, sizeof(*user_code));
	user_code->contexts = xcalloc(trace->contexts.count + 1, sizeof(*user_code->contexts));
	struct pattern_cache known = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct region *region = &trace->regions.items[context->region];
		struct context_owner *owner = &user_code->contexts[i];
		if (context->parent == NONE)
			*owner = (struct context_owner){ .users = NONE, .binary = BINARY_UNKNOWN };
		else
			*owner = user_code->contexts[context->parent];
		/* A construct or a call is in the binary of the frame above it. */
		if (is_stack_frame(region))
			owner->binary = (uint8_t)binary_of(&known, region);
		enum ownership ownership = ownership_of(run, &known, i, owner->binary);
		if (ownership != NOT_USERS && ownership >= owner->ownership) {
			owner->users = i;
			owner->ownership = (uint8_t)ownership;
		}
	}
	hash_map_free(&known.binaries);
	hash_map_free(&known.headers);
	list_source_files(run);
}

const file_list *source_files(const struct run *run)
{
	return &run->user_code->source_files;
}

const char *intern_copy(const struct run *run, const char *text)
{
	uint32_t number = string_set_add(&run->user_code->texts, text, strlen(text));
	return run->user_code->texts.strings.items[number].text;
}

const char *intern(const struct run *run, const char *text)
{
	struct user_code *user_code = run->user_code;
	const char *known = hash_map_get_pointer(&user_code->by_address, (uintptr_t)text, 0);
	if (!known) {
		known = intern_copy(run, text);
		hash_map_put(&user_code->by_address, (uintptr_t)text, 0, (uintptr_t)known);
	}
	return known;
}

bool is_user_code(const struct run *run, uint32_t context)
{
	return run->user_code->contexts[context].users == context;
}

static bool is_function(const struct region *region)
{
	return region->paradigm != OTF2_PARADIGM_OPENMP && region->paradigm != OTF2_PARADIGM_USER &&
	       region->role != OTF2_REGION_ROLE_ARTIFICIAL;
}

bool is_user_function(const struct run *run, uint32_t context)
{
	return is_user_code(run, context) && kind_of(run, context) == REGION_CODE &&
	       is_function(&run->trace->regions.items[region_of(run, context)]);
}

bool is_user_line(const struct run *run, uint32_t context)
{
	return is_user_code(run, context) && source_of(run->trace, context).line;
}

bool is_in_runtime(const struct run *run, uint32_t context)
{
	return run->user_code->contexts[context].binary == BINARY_RUNTIME;
}

bool is_installed_code(const struct run *run, uint32_t context)
{
	return run->user_code->contexts[context].binary == BINARY_INSTALLED;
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
		if (is_function(region))
			return region->name;
		/* An I/O call without a stack hangs below an open region, whoever has made it. */
		if (is_call && region->paradigm != OTF2_PARADIGM_OPENMP)
			break;
	}
	return "";
}

struct source_location user_source(const struct run *run, uint32_t context)
{
	uint32_t users = context == NONE ? NONE : run->user_code->contexts[context].users;
	if (users == NONE)
		return UNKNOWN_SOURCE;
	struct source_location source = source_of(run->trace, users);
	source.function = function_at(run->trace, users);
	return source;
}

line_amounts sum_by_user_line(struct run *run, const context_amounts *amounts)
{
	line_amounts sums = { 0 };
	struct hash_map numbers = { 0 };
	for (uint32_t context = 0; context < amounts->count; context++) {
		if (!amounts->items[context])
			continue;
		struct source_location source = user_source(run, context);
		uintptr_t name =
			(uintptr_t)intern(run, source.line ? source.file : source.function);
		size_t index = index_in_map(&numbers, name, source.line);
		array_cover(&sums, index);
		sums.items[index].source = source;
		sums.items[index].amount += amounts->items[context];
	}
	hash_map_free(&numbers);
	array_sort_by(&sums, amount);
	return sums;
}

struct line_amount largest_user_line(struct run *run, const context_amounts *amounts)
{
	AUTO_ARRAY line_amounts sums = sum_by_user_line(run, amounts);
	return sums.count ? sums.items[0] : (struct line_amount){ .source = UNKNOWN_SOURCE };
}

char *describe_source(struct source_location source)
{
	if (!source.line)
		return xstrdup(*source.function ? source.function : "code without symbols");
	if (!*source.function)
		return xasprintf("%s:%u", base_name(source.file), source.line);
	return xasprintf("%s (%s:%u)", source.function, base_name(source.file), source.line);
}

const char *file_and_line(struct row *row, struct source_location source, const char *suffix)
{
	if (!source.line || !row->is_text)
		return "";
	const file_list *files = source_files(row->run);
	const char *name = distinct_ending(source.file, files->items, files->count);
	return row_text(row, "%s:%u%s", name, source.line, suffix);
}
