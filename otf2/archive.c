#include "otf2/archive.h"

#include <malloc.h>
#include <otf2/OTF2_Pthread_Locks.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"

#define CHUNK_SIZE (256 * KIB)
#define FILE_BUFFER_SIZE (4 * MIB)
#define DEFINITION_OVERHEAD (4 * KIB)

void archive_fail(struct archive *archive, OTF2_ErrorCode error)
{
	OTF2_ErrorCode none = OTF2_SUCCESS;
	atomic_compare_exchange_strong(&archive->error, &none, error);
}

__attribute__((format(printf, 6, 0))) static OTF2_ErrorCode
note_error(void *archive, const char *file, uint64_t line, const char *function,
	   OTF2_ErrorCode error, const char *format, va_list arguments)
{
	(void)file, (void)line;
	char detail[512] = "";
	if (format)
		vsnprintf(detail, sizeof(detail), format, arguments);
	log_debug("%s: %s: %s", function, OTF2_Error_GetDescription(error), detail);
	if (error != OTF2_WARNING && error != OTF2_DEPRECATED)
		archive_fail(archive, error);
	return error;
}

static OTF2_FlushType before_flush(void *archive, OTF2_FileType type, OTF2_LocationRef location,
				   void *writer, bool final)
{
	(void)type, (void)location, (void)writer, (void) final;
	return archive_failed(archive) ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

/* Refusing a writer its second chunk makes it flush the first. */
static void *allocate_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location,
			    void **chunk, uint64_t size)
{
	(void)unused, (void)type, (void)location;
	return *chunk ? NULL : (*chunk = xreallocarray(NULL, size, 1));
}

static void free_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
		       bool final)
{
	(void)unused, (void)type, (void)location, (void) final;
	free(*chunk);
	*chunk = NULL;
}

bool archive_open(struct archive *archive, const char *path, size_t largest_definition)
{
	return archive_open_together(archive, path, largest_definition,
				     OTF2_Archive_SetSerialCollectiveCallbacks);
}

bool archive_open_together(struct archive *archive, const char *path, size_t largest_definition,
			   OTF2_ErrorCode (*set_collectives)(OTF2_Archive *))
{
	static const OTF2_FlushCallbacks flushing = { .otf2_pre_flush = before_flush };
	static const OTF2_MemoryCallbacks memory = { allocate_chunk, free_chunk };
	*archive = (struct archive){ 0 };
	/* OTF2 takes and frees 4 MiB for each file. Fresh pages cost more than the writing. */
	mallopt(M_MMAP_THRESHOLD, 2 * FILE_BUFFER_SIZE);
	mallopt(M_TRIM_THRESHOLD, 4 * FILE_BUFFER_SIZE);
	archive->outer_callback = OTF2_Error_RegisterCallback(note_error, archive);

	/* A definition must fit into one chunk. Powers of two divide OTF2's file buffer evenly. */
	uint64_t definition_chunk = CHUNK_SIZE;
	while (definition_chunk < largest_definition + DEFINITION_OVERHEAD &&
	       definition_chunk < OTF2_CHUNK_SIZE_MAX)
		definition_chunk *= 2;
	archive->otf2 =
		OTF2_Archive_Open(path, ARCHIVE_NAME, OTF2_FILEMODE_WRITE, CHUNK_SIZE,
				  definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	if (!archive->otf2) {
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
		return false;
	}
	OTF2_Archive_SetFlushCallbacks(archive->otf2, &flushing, archive);
	OTF2_Archive_SetMemoryCallbacks(archive->otf2, &memory, NULL);
	OTF2_Pthread_Archive_SetLockingCallbacks(archive->otf2, NULL);
	archive_fail(archive, set_collectives(archive->otf2));
	if (!archive_failed(archive)) {
		OTF2_Archive_OpenEvtFiles(archive->otf2);
		OTF2_Archive_OpenDefFiles(archive->otf2);
	}
	return !archive_failed(archive);
}

void archive_write_local_definitions(struct archive *archive, uint64_t location)
{
	OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(archive->otf2, location);
	if (writer)
		OTF2_Archive_CloseDefWriter(archive->otf2, writer);
	else
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
}

bool archive_close(struct archive *archive)
{
	/* OTF2 3.0 frees a buffer twice when it closes a file that a write has failed on. */
	static ARRAY(OTF2_Archive *) abandoned;
	if (archive_failed(archive)) {
		array_append(&abandoned, archive->otf2);
	} else {
		OTF2_Archive_CloseEvtFiles(archive->otf2);
		OTF2_Archive_CloseDefFiles(archive->otf2);
		OTF2_Archive_Close(archive->otf2);
	}
	OTF2_Error_RegisterCallback(archive->outer_callback, NULL);
	return !archive_failed(archive);
}

/*
 * OTF2 mixes this into a new trace's id. libc's looks the host's name up, which takes seconds on a
 * node whose name server does not answer.
 */
__attribute__((visibility("default"))) long gethostid(void)
{
	int32_t id = 0;
	return getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0 ? 0 : id;
}
