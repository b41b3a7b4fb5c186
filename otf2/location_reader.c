#include "otf2/location_reader.h"

#include "base/log.h"
#include "otf2/files.h"
#include "otf2/records.h"
#include "otf2/references.h"

static const struct location *location_of(const struct location_reader *reader)
{
	return &reader->batch.trace->locations.items[reader->batch.location];
}

static char *path_of(const struct location_reader *reader, const char *suffix)
{
	return location_file(reader->batch.trace, location_of(reader), suffix);
}

/** Other tools' counts of events may be wrong. Only lo2s writes this property. */
static bool has_exact_count(const struct location_reader *reader)
{
	return trace_property(reader->batch.trace, PROPERTY_LOST_EVENTS);
}

/** They say how other tools' local references and clocks map to the global ones. */
static OTF2_ErrorCode read_mappings(const struct location_reader *reader)
{
	struct references *references = reader->batch.trace->references;
	uint32_t index = reader->batch.location;
	array_cover(&references->has_mappings, index);
	if (references->has_mappings.items[index])
		return OTF2_SUCCESS;
	references->has_mappings.items[index] = true;
	OTF2_DefReader *file =
		OTF2_Reader_GetDefReader(references->reader, location_of(reader)->reference);
	if (!file)
		return OTF2_SUCCESS;
	AUTO_FREE char *path = path_of(reader, "def");
	uint64_t most = file_most_records(path), count = 0;
	OTF2_ErrorCode error =
		OTF2_Reader_ReadLocalDefinitions(references->reader, file, most + 1, &count);
	OTF2_Reader_CloseDefReader(references->reader, file);
	return count > most ? OTF2_ERROR_INVALID_RECORD : error;
}

static bool report_damage(const struct location_reader *reader, OTF2_ErrorCode error)
{
	AUTO_FREE char *path = path_of(reader, "evt");
	return log_fail("'%s' is damaged (%s); copy the trace again", path,
			OTF2_Error_GetDescription(error));
}

/** Seeks the last record that was read and skips it, as there may be no next one to seek. */
static OTF2_ErrorCode resume(const struct location_reader *reader)
{
	OTF2_ErrorCode error = OTF2_EvtReader_Seek(reader->file, reader->position);
	return error ? error : OTF2_EvtReader_ReadEvents(reader->file, 1, &(uint64_t){ 0 });
}

static bool open_file(struct location_reader *reader)
{
	const struct location *location = location_of(reader);
	if (!reader->position) {
		AUTO_FREE char *events = path_of(reader, "evt");
		AUTO_FREE char *definitions = path_of(reader, "def");
		if (!location->event_count && access(events, F_OK)) {
			reader->batch.state = BATCH_ENDED;
			return true;
		}
		if (!file_is_whole(events))
			return false;
		if (!access(definitions, F_OK) && !file_is_whole(definitions))
			return false;
		reader->most_records =
			has_exact_count(reader) ? location->event_count : file_most_records(events);
	}
	reader->file = OTF2_Reader_GetEvtReader(reader->batch.trace->references->reader,
						location->reference);
	if (!reader->file)
		return report_damage(reader, OTF2_ERROR_FILE_INTERACTION);
	OTF2_ErrorCode error = read_mappings(reader);
	if (!error && reader->position)
		error = resume(reader);
	if (error)
		return report_damage(reader, error);
	OTF2_EvtReader_SetCallbacks(reader->file, record_callbacks(), &reader->batch);
	return true;
}

bool location_reader_refill(struct location_reader *reader, uint64_t records)
{
	struct batch *batch = &reader->batch;
	batch_clear(batch);
	reader->taken = 0;
	if (!reader->file && batch->state != BATCH_ENDED && !open_file(reader))
		return false;
	while (!batch->events.count && batch->state != BATCH_ENDED) {
		uint64_t read = 0;
		OTF2_ErrorCode error = OTF2_EvtReader_ReadEvents(reader->file, records, &read);
		reader->position += read;
		if (error && error != OTF2_ERROR_INTERRUPTED_BY_CALLBACK)
			return report_damage(reader, error);
		if (reader->position > reader->most_records)
			return report_damage(reader, OTF2_ERROR_INVALID_RECORD);
		if (read == records || batch->state == BATCH_ENDED)
			continue;
		if (reader->position < location_of(reader)->event_count && has_exact_count(reader))
			return report_damage(reader, OTF2_ERROR_END_OF_BUFFER);
		batch_finish(batch);
	}
	if (batch->state == BATCH_ENDED)
		location_reader_close_file(reader);
	return true;
}

void location_reader_close_file(struct location_reader *reader)
{
	if (reader->file)
		OTF2_Reader_CloseEvtReader(reader->batch.trace->references->reader, reader->file);
	reader->file = NULL;
}

void location_reader_deinit(struct location_reader *reader)
{
	location_reader_close_file(reader);
	batch_clear(&reader->batch);
	array_free(&reader->batch.totals);
	array_free(&reader->batch.events);
	array_free(&reader->batch.open);
	array_free(&reader->batch.left_early);
	array_free(&reader->batch.readings);
	hash_map_free(&reader->batch.sequences);
}
