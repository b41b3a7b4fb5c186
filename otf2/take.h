/* For the functions that take a row of event_list.h. Private to this folder. */
#pragma once

#include "otf2/batch.h"
#include "otf2/event_list.h"
#include "otf2/references.h"

/* OTF2 dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/** Takes the arguments of a row. The body also has `batch` and `attributes`. */
#define TAKE(name, ...)                                                                            \
	static inline void take_##name(struct batch *batch,                                        \
				       OTF2_AttributeList *attributes AND(__VA_ARGS__))

#define EVENT(name, ...) (&(struct event){ .kind = EVENT_##name, __VA_ARGS__ })

static inline uint32_t find(const struct batch *batch, enum definition_kind kind,
			    uint64_t reference)
{
	return references_find(batch->trace->references, kind, reference);
}

/** @return 0 without the attribute. */
static inline uint64_t number_in(const OTF2_AttributeList *attributes, OTF2_AttributeRef attribute)
{
	uint64_t number = 0;
	if (OTF2_AttributeList_TestAttributeByID(attributes, attribute))
		OTF2_AttributeList_GetUint64(attributes, attribute, &number);
	return number;
}
