/* Reads, writes and flushes on handles. */
#pragma once

#include "writer/drain/io/descriptors.h"

/** Does nothing for an effect that is no operation, as the next. */
void operations_begin(struct thread *thread, struct scope *call, const struct io_record *record,
		      enum io_effect effect);
void operations_complete(struct thread *thread, struct scope *call, const struct io_record *record,
			 enum io_effect effect);

void operation_submit(struct thread *thread, const struct io_record *record);
void operation_finish(struct thread *thread, const struct io_record *record);

/** The errno of a record that ends something, or 0. */
static inline int io_error(const struct io_record *record)
{
	return record->value < 0 ? (int)(-(uint64_t)record->value & 0xfff) : 0;
}
