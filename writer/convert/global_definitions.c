#include "writer/convert/global_definitions.h"

#include <inttypes.h>

#include "writer/convert/location.h"

static void write_new_strings(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	for (uint32_t *i = &writer->written_strings;
	     *i < trace->strings.strings.count && keep_defining(writer, *i); ++*i)
		OTF2_GlobalDefWriter_WriteString(writer->otf2, *i, trace_text(trace, *i));
}

uint32_t define_string(struct definition_writer *writer, const char *text)
{
	uint32_t string = trace_string(writer->trace, text);
	write_new_strings(writer);
	return string;
}

uint32_t define_new_string(struct definition_writer *writer, char *text)
{
	uint32_t string = define_string(writer, text);
	free(text);
	return string;
}

static void write_clock(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint64_t start = trace->totals.first_time, wall_time = OTF2_UNDEFINED_TIMESTAMP;
	if (trace->clock.kept.count) {
		const struct wall_pair *first = &trace->clock.kept.items[0];
		wall_time = first->wall_time - (first->trace_time - start);
	}
	OTF2_GlobalDefWriter_WriteClockProperties(writer->otf2, NS_PER_S, start,
						  trace->totals.last_time - start, wall_time);
}

static void write_attributes(struct definition_writer *writer)
{
	static const struct {
		const char *name, *description;
		OTF2_Type type;
	} attributes[] = {
		[ATTRIBUTE_PATH] = { "path", "The file that the call names", OTF2_TYPE_STRING },
		[ATTRIBUTE_ERRNO] = { "errno", "Why the call failed", OTF2_TYPE_INT32 },
		[ATTRIBUTE_OFFSET] = { "offset", "Where in the file it starts", OTF2_TYPE_UINT64 },
		[ATTRIBUTE_NEW_PATH] = { "new_path", "What the file is renamed to",
					 OTF2_TYPE_STRING },
		[ATTRIBUTE_BYTES] = { "bytes", "How much a copy or fill moves", OTF2_TYPE_UINT64 },
		[ATTRIBUTE_CORRELATION] = { "correlation",
					    "The same for a call and the activity that it causes",
					    OTF2_TYPE_UINT64 },
	};
	for (uint32_t i = 0; i < COUNT_OF(attributes); i++) {
		uint32_t name = define_string(writer, attributes[i].name);
		OTF2_GlobalDefWriter_WriteAttribute(
			writer->otf2, i, name, define_string(writer, attributes[i].description),
			attributes[i].type);
	}
}

static void write_parameters(struct definition_writer *writer)
{
	static const char *const names[DEPENDENCE_PARAMETERS] = { "depend(in)", "depend(out)",
								  "depend(mutexinoutset)",
								  "depend(inoutset)" };
	for (uint32_t i = 0; i < DEPENDENCE_PARAMETERS; i++)
		OTF2_GlobalDefWriter_WriteParameter(writer->otf2, i,
						    define_string(writer, names[i]),
						    OTF2_PARAMETER_TYPE_UINT64);
}

static void write_contexts(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	for (uint32_t i = 0; i < trace->regions.strings.count && keep_defining(writer, i); i++) {
		const struct region *region = trace_region_at(trace, i);
		OTF2_GlobalDefWriter_WriteRegion(
			writer->otf2, i, region->name, region->canonical_name, region->description,
			(OTF2_RegionRole)region->role, (OTF2_Paradigm)region->paradigm,
			OTF2_REGION_FLAG_NONE, region->file, region->line, 0);
	}
	for (uint32_t i = 0; i < trace->source_lines.count && keep_defining(writer, i); i++) {
		const struct source_line *line = &trace->source_lines.items[i];
		OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer->otf2, i, line->file,
							     line->line);
	}
	for (uint32_t i = 0; i < trace->contexts.count && keep_defining(writer, i); i++) {
		const struct context *context = &trace->contexts.items[i];
		OTF2_GlobalDefWriter_WriteCallingContext(writer->otf2, i, context->region,
							 context->source_line, context->parent);
	}
}

static void write_instructions(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	if (!trace->sampling.has_leaves)
		return;
	uint32_t name = define_string(writer, "instruction");
	for (uint32_t i = 0; i < trace->contexts.count && keep_defining(writer, i); i++) {
		OTF2_AttributeValue value = { .stringRef = trace->contexts.items[i].instruction };
		if (value.stringRef != EMPTY_STRING)
			OTF2_GlobalDefWriter_WriteCallingContextProperty(writer->otf2, i, name,
									 OTF2_TYPE_STRING, value);
	}
}

static void write_sample_generator(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint32_t name = trace->sampling.event;
	if (name == NONE && !trace->totals.samples && !trace->device_sample_period)
		return;
	bool timed = trace->sampling.in_nanoseconds;
	OTF2_GlobalDefWriter_WriteInterruptGenerator(
		writer->otf2, SAMPLE_GENERATOR,
		name == NONE ? define_string(writer, UNKNOWN_NAME) : name,
		timed ? OTF2_INTERRUPT_GENERATOR_MODE_TIME : OTF2_INTERRUPT_GENERATOR_MODE_COUNT,
		OTF2_BASE_DECIMAL, timed ? -9 : 0, trace->sampling.period);
	if (trace->device_sample_period)
		OTF2_GlobalDefWriter_WriteInterruptGenerator(
			writer->otf2, DEVICE_SAMPLE_GENERATOR,
			define_string(writer, "device timer"), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
			OTF2_BASE_DECIMAL, -9, trace->device_sample_period);
}

/** A paradigm, and the group of all locations that its communicators' members index. */
static void write_paradigm(struct definition_writer *writer, OTF2_Paradigm paradigm,
			   const char *text, OTF2_ParadigmClass class, uint32_t group)
{
	uint32_t name = define_string(writer, text), count = (uint32_t)writer->trace->threads.count;
	OTF2_GlobalDefWriter_WriteParadigm(writer->otf2, paradigm, name, class);
	AUTO_FREE uint64_t *locations = xcalloc(count, sizeof(*locations));
	for (uint32_t i = 0; i < count; i++)
		locations[i] = i;
	OTF2_GlobalDefWriter_WriteGroup(writer->otf2, group, name, OTF2_GROUP_TYPE_COMM_LOCATIONS,
					paradigm, OTF2_GROUP_FLAG_NONE, count, locations);
}

static void write_communicator(struct definition_writer *writer, uint32_t communicator,
			       uint32_t group, uint32_t name, OTF2_Paradigm paradigm,
			       const uint64_t *members, size_t count)
{
	OTF2_GlobalDefWriter_WriteGroup(writer->otf2, group, name, OTF2_GROUP_TYPE_COMM_GROUP,
					paradigm, OTF2_GROUP_FLAG_NONE, (uint32_t)count, members);
	OTF2_GlobalDefWriter_WriteComm(writer->otf2, communicator, name, group, OTF2_UNDEFINED_COMM,
				       OTF2_COMM_FLAG_NONE);
}

static void write_communicators(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint32_t group = 0;
	write_paradigm(writer, OTF2_PARADIGM_PTHREAD, "Pthread",
		       OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT, group++);
	AUTO_FREE ARRAY(uint64_t) *members = xcalloc(trace->processes.count, sizeof(*members));
	for (size_t i = 0; i < trace->threads.count; i++) {
		enum location_kind kind = trace->threads.items[i].kind;
		if (kind == IS_THREAD || kind == IS_ACTIVITY)
			array_append(&members[trace->threads.items[i].process], i);
	}
	for (uint32_t i = 0; i < trace->processes.count; i++) {
		if (keep_defining(writer, i))
			write_communicator(writer, i, group++, trace->processes.items[i].name,
					   OTF2_PARADIGM_PTHREAD, members[i].items,
					   members[i].count);
		array_free(&members[i]);
	}

	if (!trace->teams.strings.count && !trace->totals.parallel_regions)
		return;
	write_paradigm(writer, OTF2_PARADIGM_OPENMP, "OpenMP", OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN,
		       group++);
	for (size_t i = 0; i < trace->teams.strings.count && keep_defining(writer, i); i++)
		write_communicator(writer, team_communicator(trace, i), group++,
				   define_new_string(writer, xasprintf("OpenMP team %zu", i)),
				   OTF2_PARADIGM_OPENMP,
				   (const void *)trace->teams.strings.items[i].text,
				   team_size(trace, i));
}

static void write_block_paradigm(struct definition_writer *writer)
{
	bool has_devices = false;
	array_for_each (handle, &writer->trace->handles)
		has_devices |= handle->is_device;
	if (!has_devices)
		return;
	uint32_t id = define_string(writer, "block_io");
	OTF2_GlobalDefWriter_WriteIoParadigm(
		writer->otf2, BLOCK_PARADIGM, id, define_string(writer, "block layer I/O"),
		OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
}

static void write_files(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint32_t posix = define_string(writer, "POSIX");
	OTF2_GlobalDefWriter_WriteIoParadigm(
		writer->otf2, POSIX_PARADIGM, posix, define_string(writer, "POSIX I/O"),
		OTF2_IO_PARADIGM_CLASS_SERIAL, OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
	write_block_paradigm(writer);
	for (uint32_t i = 0; i < trace->file_names.count && keep_defining(writer, i); i++)
		OTF2_GlobalDefWriter_WriteIoRegularFile(writer->otf2, i, trace->file_names.items[i],
							MACHINE_NODE);
	for (uint32_t i = 0; i < trace->handles.count && keep_defining(writer, i); i++) {
		const struct handle *handle = &trace->handles.items[i];
		uint32_t name = handle->is_device
					? trace->file_names.items[handle->file]
					: define_new_string(writer, xasprintf("fd %" PRIu64,
									      handle->descriptor));
		OTF2_GlobalDefWriter_WriteIoHandle(
			writer->otf2, i, name, handle->file,
			handle->is_device ? BLOCK_PARADIGM : POSIX_PARADIGM,
			handle->inherited ? OTF2_IO_HANDLE_FLAG_PRE_CREATED
					  : OTF2_IO_HANDLE_FLAG_NONE,
			handle->process, OTF2_UNDEFINED_IO_HANDLE);
		if (handle->inherited)
			OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
				writer->otf2, i, io_access_mode(handle->flags),
				io_status_flags(handle->flags));
	}
}

void write_global_definitions(struct trace *trace, struct archive *archive)
{
	static void (*const parts[])(struct definition_writer *) = {
		write_clock,	   write_new_strings,	write_attributes,   write_parameters,
		write_system_tree, write_contexts,	write_instructions, write_sample_generator,
		write_metrics,	   write_communicators, write_files,
	};
	progress_phase(&trace->progress, "writing definitions", 0);
	struct definition_writer writer = { .trace = trace,
					    .archive = archive,
					    .otf2 = OTF2_Archive_GetGlobalDefWriter(
						    archive->otf2) };
	if (!writer.otf2)
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
	for (size_t i = 0; i < COUNT_OF(parts) && !archive_failed(archive); i++)
		parts[i](&writer);
	hash_map_free(&writer.hardware_nodes);
}
