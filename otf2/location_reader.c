#include "otf2/location_reader.h"

#include "otf2/files.h"
#include "otf2/records.h"
#include "otf2/shards.h"

/** What file_most_records() makes of a file without any. */
#define EMPTY_FILE_RECORDS 10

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
static OTF2_ErrorCode read_mappings(const struct location_reader *reader, OTF2_Reader *archive)
{
	struct references *references = reader->batch.trace->references;
	uint32_t index = reader->batch.location;
	if (references->has_mappings.items[index])
		return OTF2_SUCCESS;
	references->has_mappings.items[index] = true;
	AUTO_FREE char *path = path_of(reader, "def");
	uint64_t most = file_most_records(path), count = 0;
	/* OTF2 would clear a whole chunk of memory even for an empty file. */
	if (most <= EMPTY_FILE_RECORDS)
		return OTF2_SUCCESS;
	OTF2_DefReader *file = OTF2_Reader_GetDefReader(archive, location_of(reader)->reference);
	if (!file)
		return OTF2_SUCCESS;
	OTF2_ErrorCode error = OTF2_Reader_ReadLocalDefinitions(archive, file, most + 1, &count);
	OTF2_Reader_CloseDefReader(archive, file);
	return count > most ? OTF2_ERROR_INVALID_RECORD : error;
}

static void note_damage(struct location_reader *reader, OTF2_ErrorCode error)
{
	AUTO_FREE char *path = path_of(reader, "evt");
	reader->error = xasprintf("'%s' is damaged (%s); copy the trace again", path,
				  OTF2_Error_GetDescription(error));
}

/** Seeks the last record that was read and skips it, as there may be no next one to seek. */
static OTF2_ErrorCode resume(const struct location_reader *reader)
{
	OTF2_ErrorCode error = OTF2_EvtReader_Seek(reader->file, reader->position);
	return error ? error : OTF2_EvtReader_ReadEvents(reader->file, 1, &(uint64_t){ 0 });
}

static void check_files(struct location_reader *reader)
{
	const struct location *location = location_of(reader);
	AUTO_FREE char *events = path_of(reader, "evt");
	AUTO_FREE char *definitions = path_of(reader, "def");
	if (!location->event_count && access(events, F_OK)) {
		reader->batch.state = BATCH_ENDED;
		return;
	}
	reader->error = check_file(events);
	if (!reader->error && !access(definitions, F_OK))
		reader->error = check_file(definitions);
	reader->most_records =
		has_exact_count(reader) ? location->event_count : file_most_records(events);
}

static OTF2_ErrorCode open_file(struct location_reader *reader)
{
	struct shard *shard = shard_of(reader->batch.trace, reader->batch.location);
	pthread_mutex_lock(&shard->lock);
	reader->file = OTF2_Reader_GetEvtReader(shard->reader, location_of(reader)->reference);
	OTF2_ErrorCode error =
		reader->file ? read_mappings(reader, shard->reader) : OTF2_ERROR_FILE_INTERACTION;
	pthread_mutex_unlock(&shard->lock);
	if (!error && reader->position)
		error = resume(reader);
	if (!error)
		OTF2_EvtReader_SetCallbacks(reader->file, record_callbacks(), &reader->batch);
	return error;
}

static OTF2_ErrorCode read_records(struct location_reader *reader, uint64_t records)
{
	uint64_t read = 0;
	OTF2_ErrorCode error = OTF2_EvtReader_ReadEvents(reader->file, records, &read);
	reader->position += read;
	if (error && error != OTF2_ERROR_INTERRUPTED_BY_CALLBACK)
		return error;
	if (reader->position > reader->most_records)
		return OTF2_ERROR_INVALID_RECORD;
	if (read == records || reader->batch.state == BATCH_ENDED)
		return OTF2_SUCCESS;
	if (reader->position < location_of(reader)->event_count && has_exact_count(reader))
		return OTF2_ERROR_END_OF_BUFFER;
	batch_finish(&reader->batch);
	return OTF2_SUCCESS;
}

void location_reader_refill(struct location_reader *reader, uint64_t records)
{
	struct batch *batch = &reader->batch;
	if (!reader->position)
		check_files(reader);
	if (reader->error || batch->state == BATCH_ENDED)
		return;
	OTF2_ErrorCode error = reader->file ? OTF2_SUCCESS : open_file(reader);
	while (!error && !batch->events.count && batch->state != BATCH_ENDED)
		error = read_records(reader, records);
	if (error)
		note_damage(reader, error);
	if (batch->state == BATCH_ENDED)
		location_reader_close_file(reader);
}

void location_reader_close_file(struct location_reader *reader)
{
	if (!reader->file)
		return;
	struct shard *shard = shard_of(reader->batch.trace, reader->batch.location);
	pthread_mutex_lock(&shard->lock);
	OTF2_Reader_CloseEvtReader(shard->reader, reader->file);
	pthread_mutex_unlock(&shard->lock);
	reader->file = NULL;
}

void location_reader_deinit(struct location_reader *reader)
{
	location_reader_close_file(reader);
	free(reader->error);
	reader->error = NULL;
	const packed_events *events = &reader->batch.events;
	if (events->count)
		discard_events(events->items, events->items + events->count);
	array_free(&reader->batch.events);
	array_free(&reader->batch.open);
	array_free(&reader->batch.left_early);
	array_free(&reader->batch.readings);
	hash_map_free(&reader->batch.sequences);
}
