/* Reads, writes and flushes on handles. */
#pragma once

#include "writer/drain/modules/io/descriptors.h"

/** These two do nothing for an effect that is no operation. */
void operations_begin(struct thread *thread, struct scope *call, const struct io_record *record,
		      enum io_effect effect);
void operations_complete(struct thread *thread, struct scope *call, const struct io_record *record,
			 enum io_effect effect);

/** From now on, offsets in the descriptor's file cannot be worked out. */
void operations_are_folded(struct thread *thread, int fd);

/* Asynchronous ones. Both take a struct io_record. */
void operation_submit(struct thread *thread, const void *data);
void operation_finish(struct thread *thread, const void *data);

static inline bool effect_is_operation(enum io_effect effect)
{
	return effect == EFFECT_READ || effect == EFFECT_WRITE || effect == EFFECT_EITHER ||
	       effect == EFFECT_FLUSH || effect == EFFECT_COPY;
}

/** The errno of a record that ends something, or 0. */
static inline int io_error(const struct io_record *record)
{
	return record->value < 0 ? (int)(-(uint64_t)record->value & 0xfff) : 0;
}
