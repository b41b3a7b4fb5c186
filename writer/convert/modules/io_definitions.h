/* Files, their handles, and block devices: from the spool's definitions to the archive's. */
#pragma once

#include "writer/convert/core/definition_writer.h"

enum {
	POSIX_PARADIGM,
	BLOCK_PARADIGM,
};

void define_file(struct trace *trace, const struct spool_record *record);
void define_handle(struct trace *trace, const struct spool_record *record);
void define_device(struct trace *trace, const struct spool_record *record);
void write_files(struct definition_writer *writer);

/* From enum spool_open_flags. */
OTF2_IoAccessMode io_access_mode(uint32_t open_flags);
OTF2_IoCreationFlag io_creation_flags(uint32_t open_flags);
OTF2_IoStatusFlag io_status_flags(uint32_t open_flags);
