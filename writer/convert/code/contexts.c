/* Expands the spool's nodes into one calling-context tree without duplicates. */
#include <fnmatch.h>
#include <inttypes.h>

#include "writer/convert/code/code.h"
#include "writer/symbols/names.h"

#define AS(role, paradigm, ...)                                                                    \
	{                                                                                          \
		OTF2_REGION_ROLE_##role, OTF2_PARADIGM_##paradigm, __VA_ARGS__                     \
	}

/** The description tells what OTF2's role and paradigm cannot. */
static const struct {
	uint8_t role, paradigm;
	const char *description;
} roles[] = {
	[ROLE_ARTIFICIAL] = AS(ARTIFICIAL, NONE, ""),
	[ROLE_FILE_IO] = AS(FILE_IO, NONE, ""),
	[ROLE_PARALLEL] = AS(PARALLEL, OPENMP, ""),
	[ROLE_LOOP] = AS(LOOP, OPENMP, ""),
	[ROLE_SECTIONS] = AS(SECTIONS, OPENMP, ""),
	[ROLE_SINGLE] = AS(SINGLE, OPENMP, ""),
	[ROLE_MASTER] = AS(MASTER, OPENMP, ""),
	[ROLE_BARRIER] = AS(BARRIER, OPENMP, ""),
	[ROLE_IMPLICIT_BARRIER] = AS(IMPLICIT_BARRIER, OPENMP, ""),
	[ROLE_CRITICAL] = AS(CRITICAL, OPENMP, ""),
	[ROLE_CRITICAL_BLOCK] = AS(CRITICAL_SBLOCK, OPENMP, ""),
	[ROLE_ATOMIC] = AS(ATOMIC, OPENMP, ""),
	[ROLE_ORDERED] = AS(ORDERED, OPENMP, ""),
	[ROLE_ORDERED_BLOCK] = AS(ORDERED_SBLOCK, OPENMP, ""),
	[ROLE_TASK] = AS(TASK, OPENMP, ""),
	[ROLE_TASK_WAIT] = AS(TASK_WAIT, OPENMP, ""),
	[ROLE_OPENMP_CALL] = AS(WRAPPER, OPENMP, ""),
	[ROLE_OPENMP_CODE] = AS(CODE, OPENMP, ""),
	[ROLE_USER] = AS(CODE, USER, ""),
	[ROLE_SYSCALL] = AS(FUNCTION, NONE, SYSCALL_DESCRIPTION),
	[ROLE_CUDA_CALL] = AS(WRAPPER, CUDA, DEVICE_CALL_DESCRIPTION),
	[ROLE_CUDA_KERNEL] = AS(FUNCTION, CUDA, KERNEL_DESCRIPTION),
	[ROLE_CUDA_TRANSFER] = AS(DATA_TRANSFER, CUDA, TRANSFER_DESCRIPTION),
	[ROLE_HIP_CALL] = AS(WRAPPER, HIP, DEVICE_CALL_DESCRIPTION),
	[ROLE_HIP_KERNEL] = AS(FUNCTION, HIP, KERNEL_DESCRIPTION),
	[ROLE_HIP_TRANSFER] = AS(DATA_TRANSFER, HIP, TRANSFER_DESCRIPTION),
	[ROLE_OFFLOAD_CALL] = AS(WRAPPER, OPENMP, DEVICE_CALL_DESCRIPTION),
	[ROLE_OFFLOAD_KERNEL] = AS(FUNCTION, OPENMP, KERNEL_DESCRIPTION),
	[ROLE_OFFLOAD_TRANSFER] = AS(DATA_TRANSFER, OPENMP, TRANSFER_DESCRIPTION),
	[ROLE_DYNAMIC_LOOP] = AS(LOOP, OPENMP, DYNAMIC_LOOP_DESCRIPTION),
	[ROLE_MPI_CALL] = AS(FUNCTION, MPI, ""),
	[ROLE_MPI_POINT_TO_POINT] = AS(POINT2POINT, MPI, ""),
	[ROLE_MPI_BARRIER] = AS(BARRIER, MPI, ""),
	[ROLE_MPI_ONE_TO_ALL] = AS(COLL_ONE2ALL, MPI, ""),
	[ROLE_MPI_ALL_TO_ONE] = AS(COLL_ALL2ONE, MPI, ""),
	[ROLE_MPI_ALL_TO_ALL] = AS(COLL_ALL2ALL, MPI, ""),
	[ROLE_MPI_OTHER_COLLECTIVE] = AS(COLL_OTHER, MPI, ""),
	[ROLE_MPI_ONE_SIDED] = AS(RMA, MPI, ""),
	[ROLE_MPI_FILE] = AS(FILE_IO, MPI, ""),
	[ROLE_MPI_FILE_CONTROL] = AS(FILE_IO_METADATA, MPI, ""),
};

struct builder {
	struct trace *trace;
	struct hash_map contexts, source_lines;
	/** By template and address, as many nodes share them: the region, then the source line. */
	struct hash_map located_regions;
};

static struct region plain_region(uint32_t name, uint16_t role, uint16_t paradigm)
{
	return (struct region){ .name = name,
				.canonical_name = name,
				.description = EMPTY_STRING,
				.file = NONE,
				.role = role,
				.paradigm = paradigm };
}

static uint32_t source_line(struct builder *builder, uint32_t file, uint32_t line)
{
	if (file == NONE || !line)
		return NONE;
	uint64_t number = hash_map_get(&builder->source_lines, file, line);
	if (!number) {
		array_append(&builder->trace->source_lines, (struct source_line){ file, line });
		number = builder->trace->source_lines.count;
		hash_map_put(&builder->source_lines, file, line, number);
	}
	return (uint32_t)number - 1;
}

/** @param address NONE, or one whose instruction sets the context apart from others of its line. */
static uint32_t context_at_address(struct builder *builder, uint32_t parent, uint32_t region,
				   uint32_t line, uint32_t address)
{
	struct trace *trace = builder->trace;
	uint64_t key = (uint64_t)region << 32 | line;
	uint64_t owner = (uint64_t)address << 32 | parent;
	uint64_t number = hash_map_get(&builder->contexts, owner, key);
	if (!number) {
		struct context context = {
			.parent = parent,
			.region = region,
			.source_line = line,
			.depth = parent == NONE ? 0 : trace->contexts.items[parent].depth + 1,
			.instruction = address == NONE
					       ? EMPTY_STRING
					       : trace->addresses.items[address].instruction,
			.trait = address == NONE ? 0 : trace->addresses.items[address].trait,
			.is_mpi_call =
				trace_region_at(trace, region)->paradigm == OTF2_PARADIGM_MPI,
		};
		context.is_io_call = !context.is_mpi_call && trace_region_at(trace, region)->role ==
								     OTF2_REGION_ROLE_FILE_IO;
		array_append(&trace->contexts, context);
		number = trace->contexts.count;
		hash_map_put(&builder->contexts, owner, key, number);
	}
	return (uint32_t)number - 1;
}

static uint32_t child_context(struct builder *builder, uint32_t parent, uint32_t region,
			      uint32_t line)
{
	return context_at_address(builder, parent, region, line, NONE);
}

static uint32_t named_context(struct builder *builder, uint32_t parent, const char *name,
			      uint16_t role, uint16_t paradigm)
{
	struct region region = plain_region(trace_string(builder->trace, name), role, paradigm);
	return child_context(builder, parent, trace_region(builder->trace, &region), NONE);
}

/* Two instances of a function may differ in their linkage names, as constructors do. */
static bool is_in_function(const struct trace *trace, uint32_t context, uint32_t function)
{
	const struct region *own = trace_region_at(trace, trace->contexts.items[context].region);
	const struct region *other = trace_region_at(trace, function);
	return own->name == other->name && own->file == other->file && own->line == other->line;
}

static bool is_openmp_region(const struct trace *trace, const struct node *node)
{
	if (node->region == NONE)
		return false;
	const struct context *context = &trace->contexts.items[node->context];
	return trace_region_at(trace, context->region)->paradigm == OTF2_PARADIGM_OPENMP;
}

/**
 * The frame that opens a construct goes on running inside it, with whatever is inlined into it.
 *
 * @return How many of a frame's outer functions the path above its construct has already, and need
 *         not have again. The innermost of those stays, as it has the line that is running.
 */
static uint32_t count_repeated(const struct trace *trace, const struct node *node)
{
	const struct node *opener = node;
	do {
		if (opener->parent == NONE)
			return 0;
		opener = &trace->nodes.items[opener->parent];
	} while (is_openmp_region(trace, opener));
	if (opener == &trace->nodes.items[node->parent] || opener->region != NONE ||
	    opener->address == NONE)
		return 0;
	const struct code_address *above = &trace->addresses.items[opener->address];
	const struct code_address *address = &trace->addresses.items[node->address];
	const struct frame *outer = &trace->frames.items[above->first_frame];
	const struct frame *inner = &trace->frames.items[address->first_frame];
	uint32_t count = 0;
	while (count + 1 < min_u64(above->frame_count, address->frame_count) &&
	       outer[count].function == inner[count].function &&
	       outer[count].line == inner[count].line &&
	       outer[count + 1].function == inner[count + 1].function)
		count++;
	return count;
}

static uint32_t frame_context(struct builder *builder, uint32_t context, const struct node *node)
{
	if (node->address == NONE)
		return named_context(builder, context, UNKNOWN_NAME, OTF2_REGION_ROLE_FUNCTION,
				     OTF2_PARADIGM_SAMPLING);
	const struct code_address *address = &builder->trace->addresses.items[node->address];
	const struct frame *frames = &builder->trace->frames.items[address->first_frame];
	/* The call of an outlined body from its wrapper or its holder is none in the source. */
	if (address->construct.has_holder &&
	    is_in_function(builder->trace, context, frames->function))
		context = builder->trace->contexts.items[context].parent;
	for (uint32_t i = count_repeated(builder->trace, node); i < address->frame_count; i++) {
		const struct frame *frame = &frames[i];
		bool has_instruction = node->is_leaf && i + 1 == address->frame_count &&
				       address->instruction != EMPTY_STRING;
		context = context_at_address(builder, context, frame->function,
					     source_line(builder, frame->file, frame->line),
					     has_instruction ? node->address : NONE);
	}
	return context;
}

/** Where the user wrote the construct or the call. */
static struct frame source_location_of(const struct trace *trace,
				       const struct region_template *template,
				       const struct code_address *address)
{
	const struct frame *outermost = &trace->frames.items[address->first_frame];
	if (template->naming == NAMING_BY_FUNCTION) {
		const struct address_construct *construct = &address->construct;
		if (construct->name != NONE)
			return (struct frame){ outermost->function, construct->file,
					       construct->line };
		const struct region *function = trace_region_at(trace, outermost->function);
		if (function->file == NONE || !function->line)
			return *outermost;
		return (struct frame){ outermost->function, function->file, function->line };
	}
	/* With _FORTIFY_SOURCE, calls go through functions inlined from glibc's headers. */
	const struct frame *frame = outermost + address->frame_count - 1;
	while (template->role == ROLE_FILE_IO && frame > outermost && frame->file != NONE &&
	       strstr(trace_text(trace, frame->file), "/include/") &&
	       strstr(trace_text(trace, frame->file), "/bits/"))
		frame--;
	return *frame;
}

/** @param label Stands in for a missing line; NONE for the function's name. */
static void add_line_to_name(struct trace *trace, struct region *region,
			     const struct frame *written, uint32_t label)
{
	const char *construct = trace_text(trace, region->name);
	AUTO_FREE char *name = NULL;
	if (written->file != NONE && written->line) {
		name = xasprintf("%s @%s:%" PRIu32, construct,
				 basename(trace_text(trace, written->file)), written->line);
		region->file = written->file;
		region->line = written->line;
	} else {
		if (label == NONE)
			label = trace_region_at(trace, written->function)->name;
		name = xasprintf("%s @%s", construct, trace_text(trace, label));
	}
	region->name = region->canonical_name = trace_string(trace, name);
}

/** The caller's file adds the folder, if it is the file that the region's name has. */
static void take_line_from_name(struct trace *trace, struct region *region, uint32_t address)
{
	AUTO_FREE char *name = xstrdup(trace_text(trace, region->name));
	char *file = strchr(name, '@'), *line = file ? strrchr(file++, ':') : NULL;
	if (!line)
		return;
	*line++ = '\0';
	region->line = (uint32_t)strtoul(line, NULL, 10);
	region->file = trace_string(trace, file);
	const struct code_address *caller =
		address == NONE ? NULL : &trace->addresses.items[address];
	for (uint32_t i = 0; caller && i < caller->frame_count; i++) {
		const struct frame *frame = &trace->frames.items[caller->first_frame + i];
		uint32_t files[] = { trace_region_at(trace, frame->function)->file, frame->file };
		for (size_t j = 0; j < COUNT_OF(files); j++) {
			if (files[j] != NONE &&
			    !strcmp(basename(trace_text(trace, files[j])), file))
				region->file = files[j];
		}
	}
}

static uint64_t locate_region(struct builder *builder, const struct node *node)
{
	struct trace *trace = builder->trace;
	const struct region_template *template = &trace->region_templates.items[node->region];
	struct region region =
		plain_region(template->name, OTF2_REGION_ROLE_UNKNOWN, OTF2_PARADIGM_NONE);
	if (template->role < COUNT_OF(roles)) {
		region.role = roles[template->role].role;
		region.paradigm = roles[template->role].paradigm;
		region.description = trace_string(trace, roles[template->role].description);
	}
	if (template->role == ROLE_CUDA_KERNEL || template->role == ROLE_HIP_KERNEL) {
		AUTO_FREE char *name = name_demangle(trace_text(trace, template->name));
		region.name = trace_string(trace, name);
	}
	uint32_t line = NONE;
	if (template->naming == NAMING_WITH_LINE) {
		take_line_from_name(trace, &region, node->address);
		line = source_line(builder, region.file, region.line);
	} else if (node->address != NONE) {
		const struct code_address *address = &trace->addresses.items[node->address];
		struct frame written = source_location_of(trace, template, address);
		line = source_line(builder, written.file, written.line);
		if (template->naming != NAMING_PLAIN)
			add_line_to_name(trace, &region, &written, address->construct.name);
	}
	return ((uint64_t)trace_region(trace, &region) + 1) << 32 | line;
}

/** nvcc links its runtime into the program, so only names tell that from the caller's frames. */
static uint32_t without_runtime_frames(const struct trace *trace, uint32_t id, const char *call)
{
	for (;; id = trace->contexts.items[id].parent) {
		const struct region *frame =
			trace_region_at(trace, trace->contexts.items[id].region);
		const char *name = trace_text(trace, frame->name);
		if (frame->paradigm != OTF2_PARADIGM_SAMPLING ||
		    (strcmp(name, call) && fnmatch("libcudart_static_*", name, 0) &&
		     fnmatch("__cuda*", name, 0)))
			return id;
	}
}

/**
 * The function that holds a directive, at the directive's line. A fork that was a tail call has
 * left no frame of it, and gcc may give the call the line and the inlined frames of the code
 * before.
 */
static uint32_t holder_context(struct builder *builder, uint32_t parent, const struct node *fork,
			       uint32_t line)
{
	const struct trace *trace = builder->trace;
	const struct code_address *body = &trace->addresses.items[fork->address];
	if (!body->construct.has_holder)
		return parent;
	uint32_t holder = trace->frames.items[body->first_frame].function;
	const struct node *caller = fork->parent == NONE ? NULL : &trace->nodes.items[fork->parent];
	bool is_frame = caller && caller->region == NONE && caller->address != NONE;
	uint32_t context = parent;
	for (uint32_t left = is_frame ? trace->addresses.items[caller->address].frame_count : 0;
	     left; left--) {
		uint32_t above = trace->contexts.items[context].parent;
		if (is_in_function(trace, context, holder))
			return child_context(builder, above, holder, line);
		context = above;
	}
	return child_context(builder, parent, holder, line);
}

static uint32_t region_context(struct builder *builder, uint32_t parent, const struct node *node)
{
	uint64_t located = hash_map_get(&builder->located_regions, node->region, node->address);
	if (!located) {
		located = locate_region(builder, node);
		hash_map_put(&builder->located_regions, node->region, node->address, located);
	}
	const struct region_template *template =
		&builder->trace->region_templates.items[node->region];
	if (template->role == ROLE_CUDA_CALL)
		parent = without_runtime_frames(builder->trace, parent,
						trace_text(builder->trace, template->name));
	if (template->role == ROLE_PARALLEL && template->naming == NAMING_BY_FUNCTION &&
	    node->address != NONE)
		parent = holder_context(builder, parent, node, (uint32_t)located);
	return child_context(builder, parent, (uint32_t)(located >> 32) - 1, (uint32_t)located);
}

/* Parents come before their children, so two loops do for a walk of any depth. */
static void order_depth_first(struct context *contexts, size_t count)
{
	for (size_t i = count; i-- > 0;) {
		contexts[i].subtree_size++;
		if (i == ROOT_CONTEXT)
			break;
		struct context *parent = &contexts[contexts[i].parent];
		contexts[i].order = 1 + parent->subtree_size;
		parent->subtree_size += contexts[i].subtree_size;
	}
	for (size_t i = ROOT_CONTEXT + 1; i < count; i++)
		contexts[i].order += contexts[contexts[i].parent].order;
}

void trace_build_contexts(struct trace *trace)
{
	progress_phase(&trace->progress, "building call paths", trace->nodes.count);
	struct builder builder = { .trace = trace };
	named_context(&builder, NONE, THREAD_ROOT_NAME, OTF2_REGION_ROLE_ARTIFICIAL,
		      OTF2_PARADIGM_NONE);
	for (size_t i = 0; i < trace->nodes.count; i++) {
		struct node *node = &trace->nodes.items[i];
		uint32_t parent = node->parent == NONE ? ROOT_CONTEXT
						       : trace->nodes.items[node->parent].context;
		node->context = node->region == NONE ? frame_context(&builder, parent, node)
						     : region_context(&builder, parent, node);
		progress_step(&trace->progress, i);
	}
	if (trace->spool.has_gaps)
		trace->gap_context = named_context(&builder, ROOT_CONTEXT, NOT_RECORDED_NAME,
						   OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_NONE);
	order_depth_first(trace->contexts.items, trace->contexts.count);
	hash_map_free(&builder.contexts);
	hash_map_free(&builder.source_lines);
	hash_map_free(&builder.located_regions);
}
