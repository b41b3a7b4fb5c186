/* Files, their handles, and block devices. */
#include "writer/convert/definitions.h"

static void define_file(struct trace *trace, const struct spool_record *record)
{
	uint32_t name = name_of(trace, record);
	uint32_t file = id_map_get(&trace->file_by_name, name + 1);
	if (file == NONE) {
		file = (uint32_t)trace->file_names.count;
		array_append(&trace->file_names, name);
		id_map_put(&trace->file_by_name, name + 1, file);
	}
	id_map_put(&trace->file_ids, record->fields[0], file);
}

static void define_handle(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->file_ids, record->fields[1]),
				 .process = id_map_get(&trace->process_ids, record->fields[2]),
				 .descriptor = record->fields[3],
				 .flags = (uint32_t)record->fields[4],
				 .inherited = record->fields[5] };
	id_map_put(&trace->handle_ids, record->fields[0], trace->handles.count);
	array_append(&trace->handles, handle);
}

static void define_device(struct trace *trace, const struct spool_record *record)
{
	struct handle handle = { .file = id_map_get(&trace->file_ids, record->fields[1]),
				 .process = NONE,
				 .flags = OPEN_READ | OPEN_WRITE,
				 .inherited = true,
				 .is_device = true };
	if (handle.file == NONE)
		return;
	id_map_put(&trace->handle_ids, record->fields[0], trace->handles.count);
	array_append(&trace->handles, handle);
}

definition_family io_definitions = {
	[SPOOL_FILE] = define_file,
	[SPOOL_HANDLE] = define_handle,
	[SPOOL_DEVICE] = define_device,
};
