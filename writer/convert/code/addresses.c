/* Finds the functions and lines at each code address. Each thread takes one binary at a time. */
#include "writer/convert/code/code.h"
#include "writer/convert/code/instructions.h"
#include "writer/symbols/debug_server.h"

#define MAX_INLINED_FRAMES 128
/** Each holds a binary's debug information in memory. */
#define MAX_THREADS 8

struct found_frame {
	uint32_t function, linkage_name, function_file, function_line, file, line;
};

struct dso_work {
	const struct dso *dso;
	ARRAY(uint32_t) addresses;
	enum binary_state state;
	/* What was found, in a form that outlives the binary. */
	struct string_set strings;
	ARRAY(struct found_frame) frames;
};

struct resolution {
	struct trace *trace;
	struct dso_work *dsos;
	bool asks_servers;
	struct instructions instructions;
};

static int compare_offsets(const void *left, const void *right, void *context)
{
	const struct code_address *addresses = context;
	uint64_t a = addresses[*(const uint32_t *)left].offset;
	uint64_t b = addresses[*(const uint32_t *)right].offset;
	return a < b ? -1 : a > b;
}

static uint32_t keep(struct dso_work *work, const char *text)
{
	return text ? string_set_add(&work->strings, text, strlen(text)) : NONE;
}

static size_t resolve_jit(const struct trace *trace, uint64_t offset, struct source_frame *frame)
{
	uint32_t string = id_map_get(&trace->jit_names, offset);
	const char *name = string == NONE ? UNKNOWN_NAME : trace_text(trace, string);
	*frame = (struct source_frame){ .function = { .name = name, .linkage_name = name } };
	return 1;
}

static void resolve_dso(const struct resolution *resolution, struct dso_work *work)
{
	struct trace *trace = resolution->trace;
	if (!work->addresses.count)
		return;
	qsort_r(work->addresses.items, work->addresses.count, sizeof(*work->addresses.items),
		compare_offsets, trace->addresses.items);
	struct binary_description description = describe_dso(work->dso);
	description.asks_servers = resolution->asks_servers;
	struct binary *binary = NULL;
	if (strcmp(description.path, JIT_DSO) != 0)
		binary = binary_open(&description, trace->sampling.lines != LINES_NONE);
	array_for_each (number, &work->addresses) {
		struct code_address *address = &trace->addresses.items[*number];
		struct source_frame frames[MAX_INLINED_FRAMES];
		size_t count =
			binary ? binary_resolve(binary, address->offset, frames, COUNT_OF(frames))
			       : resolve_jit(trace, address->offset, frames);
		address->first_frame = (uint32_t)work->frames.count;
		address->frame_count = (uint32_t)count;
		address->construct.name = keep(work, frames->construct.name);
		address->construct.file = keep(work, frames->construct.file);
		address->construct.line = frames->construct.line;
		address->construct.has_holder = frames->construct.has_holder;
		for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
			struct found_frame found = { .function_line = frame->function.line,
						     .line = frame->line };
			found.function = keep(work, frame->function.name);
			found.linkage_name = keep(work, frame->function.linkage_name);
			found.function_file = keep(work, frame->function.file);
			found.file = keep(work, frame->file);
			array_append(&work->frames, found);
		}
		progress_advance(&trace->progress, 1);
	}
	work->state = binary ? binary_state(binary) : BINARY_USABLE;
	binary_close(binary);
}

/* Instructions are a task of their own, so that no binary waits for Capstone to load. */
static void resolve_part(void *context, size_t index)
{
	struct resolution *resolution = context;
	if (index)
		resolve_dso(resolution, &resolution->dsos[index - 1]);
	else if (resolution->trace->sampling.has_leaves)
		instructions_find(&resolution->instructions, resolution->trace);
}

static bool prepare_servers(struct trace *trace)
{
	if (trace->sampling.lines != LINES_FROM_SERVERS)
		return false;
	AUTO_FREE char *problem = debug_server_check();
	if (problem)
		messages_printf(&trace->notes, 0, "only local debug files were used: %s", problem);
	else
		debug_server_set_limits();
	return !problem;
}

static void note_server_error(struct trace *trace)
{
	if (debug_server_error())
		messages_printf(&trace->notes, 0,
				"debuginfod failed (%s) and was not asked again, so lines may be "
				"missing; check DEBUGINFOD_URLS, or raise DEBUGINFOD_TIMEOUT and "
				"DEBUGINFOD_MAXTIME",
				strerror(debug_server_error()));
}

static uint32_t translate(const uint32_t *strings, uint32_t string)
{
	return string == NONE ? NONE : strings[string];
}

/* Done by one thread, in the spool's order, so that references do not depend on timing. */
static void adopt_frames(struct trace *trace, struct dso_work *work)
{
	AUTO_FREE uint32_t *strings = xcalloc(work->strings.strings.count, sizeof(*strings));
	for (size_t i = 0; i < work->strings.strings.count; i++)
		strings[i] = trace_string(trace, work->strings.strings.items[i].text);
	array_for_each (number, &work->addresses) {
		struct code_address *address = &trace->addresses.items[*number];
		address->first_frame += (uint32_t)trace->frames.count;
		address->construct.name = translate(strings, address->construct.name);
		address->construct.file = translate(strings, address->construct.file);
	}
	uint32_t path = trace_string(trace, work->dso->path);
	array_for_each (found, &work->frames) {
		/* The binary tells whose code this is, and functions of one name apart. */
		struct region function = {
			.name = strings[found->function],
			.canonical_name = strings[found->linkage_name],
			.description = path,
			.file = translate(strings, found->function_file),
			.line = found->function_line,
			.role = OTF2_REGION_ROLE_FUNCTION,
			.paradigm = OTF2_PARADIGM_SAMPLING,
		};
		struct frame frame = { trace_region(trace, &function),
				       translate(strings, found->file), found->line };
		array_append(&trace->frames, frame);
		progress_step(&trace->progress, trace->frames.count);
	}
}

void trace_resolve_addresses(struct trace *trace)
{
	if (!trace->addresses.count)
		return;
	progress_phase(&trace->progress, "finding functions and lines", trace->addresses.count);
	size_t count = trace->dsos.count;
	AUTO_FREE struct dso_work *dsos = xcalloc(count, sizeof(*dsos));
	for (size_t i = 0; i < count; i++)
		dsos[i].dso = &trace->dsos.items[i];
	for (uint32_t i = 0; i < trace->addresses.count; i++)
		array_append(&dsos[trace->addresses.items[i].dso].addresses, i);
	struct resolution resolution = { trace, dsos, .asks_servers = prepare_servers(trace) };
	work_in_parallel(&trace->progress, MAX_THREADS, count + 1, resolve_part, &resolution);
	note_server_error(trace);
	instructions_adopt(&resolution.instructions, trace);

	for (struct dso_work *work = dsos; work < dsos + count; work++) {
		if (work->addresses.count)
			adopt_frames(trace, work);
		if (work->state == BINARY_HIDDEN)
			messages_printf(&trace->notes, 0,
					"the kernel hides its addresses, so its code is named by "
					"address; an administrator can show them with: sysctl "
					"kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
		else if (work->state != BINARY_USABLE)
			messages_printf(&trace->unusable_binaries, 0,
					"%s %s, so its code is named by offset", work->dso->path,
					work->state == BINARY_MISSING ? "is missing or unreadable"
								      : "has changed since it ran");
		array_free(&work->addresses);
		array_free(&work->frames);
		string_set_free(&work->strings);
	}
}
