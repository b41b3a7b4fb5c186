#include "writer/convert/modules/io_definitions.h"

#include <inttypes.h>

#include "writer/convert/modules/io_matching.h"

struct flag_pair {
	uint32_t spool, otf2;
};

static const struct flag_pair creation_flags[] = {
	{ OPEN_CREATE, OTF2_IO_CREATION_FLAG_CREATE },
	{ OPEN_TRUNCATE, OTF2_IO_CREATION_FLAG_TRUNCATE },
	{ OPEN_EXCLUSIVE, OTF2_IO_CREATION_FLAG_EXCLUSIVE },
	{ OPEN_DIRECTORY, OTF2_IO_CREATION_FLAG_DIRECTORY },
	{ OPEN_TEMPORARY, OTF2_IO_CREATION_FLAG_TEMPORARY_FILE },
	{ OPEN_PATH_ONLY, OTF2_IO_CREATION_FLAG_PATH },
	{ OPEN_NO_FOLLOW, OTF2_IO_CREATION_FLAG_NO_FOLLOW },
	{ 0 },
};

static const struct flag_pair status_flags[] = {
	{ OPEN_APPEND, OTF2_IO_STATUS_FLAG_APPEND },
	{ OPEN_CLOSE_ON_EXEC, OTF2_IO_STATUS_FLAG_CLOSE_ON_EXEC },
	{ OPEN_NON_BLOCKING, OTF2_IO_STATUS_FLAG_NON_BLOCKING },
	{ OPEN_SYNC, OTF2_IO_STATUS_FLAG_SYNC },
	{ OPEN_DATA_SYNC, OTF2_IO_STATUS_FLAG_DATA_SYNC },
	{ OPEN_DIRECT, OTF2_IO_STATUS_FLAG_AVOID_CACHING },
	{ 0 },
};

static uint32_t translate_flags(const struct flag_pair *pair, uint32_t flags)
{
	uint32_t result = 0;
	for (; pair->spool; pair++)
		result |= flags & pair->spool ? pair->otf2 : 0;
	return result;
}

OTF2_IoAccessMode io_access_mode(uint32_t open_flags)
{
	if (open_flags & OPEN_WRITE)
		return open_flags & OPEN_READ ? OTF2_IO_ACCESS_MODE_READ_WRITE
					      : OTF2_IO_ACCESS_MODE_WRITE_ONLY;
	return open_flags & OPEN_READ ? OTF2_IO_ACCESS_MODE_READ_ONLY
				      : OTF2_IO_ACCESS_MODE_SEARCH_ONLY;
}

OTF2_IoStatusFlag io_status_flags(uint32_t open_flags)
{
	return translate_flags(status_flags, open_flags);
}

OTF2_IoCreationFlag io_creation_flags(uint32_t open_flags)
{
	return translate_flags(creation_flags, open_flags);
}

void define_file(struct trace *trace, const struct spool_record *record)
{
	uint32_t name = name_of(trace, record);
	uint32_t file = id_map_get(&trace->io->file_by_name, name + 1);
	if (file == NONE) {
		file = (uint32_t)trace->io->file_names.count;
		array_append(&trace->io->file_names, name);
		id_map_put(&trace->io->file_by_name, name + 1, file);
	}
	id_map_put(&trace->io->file_ids, record->fields[0], file);
}

void define_handle(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->io->file_ids, record->fields[1]),
				 .group = id_map_get(&trace->group_ids, record->fields[2]),
				 .descriptor = record->fields[3],
				 .flags = (uint32_t)record->fields[4],
				 .inherited = record->fields[5] };
	id_map_put(&trace->io->handle_ids, record->fields[0], trace->io->handles.count);
	array_append(&trace->io->handles, handle);
}

void define_device(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->io->file_ids, record->fields[1]),
				 .group = NONE,
				 .flags = OPEN_READ | OPEN_WRITE,
				 .inherited = true,
				 .is_device = true };
	if (handle.file == NONE)
		return;
	id_map_put(&trace->io->handle_ids, record->fields[0], trace->io->handles.count);
	array_append(&trace->io->handles, handle);
}

static void write_block_paradigm(struct definition_writer *writer)
{
	bool has_devices = false;
	array_for_each (handle, &writer->trace->io->handles)
		has_devices |= handle->is_device;
	if (!has_devices)
		return;
	uint32_t id = define_string(writer, BLOCK_IO_PARADIGM);
	OTF2_GlobalDefWriter_WriteIoParadigm(
		writer->otf2, BLOCK_PARADIGM, id, define_string(writer, "block layer I/O"),
		OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
}

void write_files(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	uint32_t posix = define_string(writer, "POSIX");
	OTF2_GlobalDefWriter_WriteIoParadigm(
		writer->otf2, POSIX_PARADIGM, posix, define_string(writer, "POSIX I/O"),
		OTF2_IO_PARADIGM_CLASS_SERIAL, OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
	write_block_paradigm(writer);
	for (uint32_t i = 0; i < trace->io->file_names.count && keep_defining(writer, i); i++)
		OTF2_GlobalDefWriter_WriteIoRegularFile(
			writer->otf2, i, trace->io->file_names.items[i], MACHINE_NODE);
	for (uint32_t i = 0; i < trace->io->handles.count && keep_defining(writer, i); i++) {
		const struct handle *handle = &trace->io->handles.items[i];
		uint32_t name;
		if (handle->is_device)
			name = trace->io->file_names.items[handle->file];
		else
			name = define_new_string(writer,
						 xasprintf("fd %" PRIu64, handle->descriptor));
		OTF2_GlobalDefWriter_WriteIoHandle(
			writer->otf2, i, name, handle->file,
			handle->is_device ? BLOCK_PARADIGM : POSIX_PARADIGM,
			handle->inherited ? OTF2_IO_HANDLE_FLAG_PRE_CREATED
					  : OTF2_IO_HANDLE_FLAG_NONE,
			handle->group, OTF2_UNDEFINED_IO_HANDLE);
		if (handle->inherited)
			OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
				writer->otf2, i, io_access_mode(handle->flags),
				io_status_flags(handle->flags));
	}
}
