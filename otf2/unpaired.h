/*
 * Writes messages and collective operations. Other tools pair these by their order, which goes
 * wrong once some are folded or lost. One whose partner may be missing is therefore written so that
 * it pairs with nothing: a message with a tag that MPI cannot have, and an operation on
 * MPI_COMM_SELF. Attributes then hold the true values.
 */
#pragma once

#include <otf2/otf2.h>

#include "base/util.h"

#define UNPAIRED_SEND_TAG UINT32_MAX
#define UNPAIRED_RECEIVE_TAG (UINT32_MAX - 1)

/** The references that this needs in an archive. */
struct unpaired_references {
	OTF2_AttributeRef tag, communicator, root;
	OTF2_CommRef self;
};

static inline void hide_tag(const struct unpaired_references *references,
			    OTF2_AttributeList *attributes, uint32_t *tag, uint32_t stand_in)
{
	OTF2_AttributeList_AddUint32(attributes, references->tag, *tag);
	*tag = stand_in;
}

static inline void hide_communicator(const struct unpaired_references *references,
				     OTF2_AttributeList *attributes, OTF2_CommRef *communicator,
				     uint32_t *root)
{
	OTF2_AttributeList_AddCommRef(attributes, references->communicator, *communicator);
	*communicator = references->self;
	if (*root != OTF2_COLLECTIVE_ROOT_NONE)
		OTF2_AttributeList_AddUint32(attributes, references->root, *root);
	*root = OTF2_COLLECTIVE_ROOT_NONE;
}

/** Moves an attribute's value out of the list, if that has it. It must have 32 bits. */
static inline void take_attribute(OTF2_AttributeList *attributes, OTF2_AttributeRef attribute,
				  uint32_t *value)
{
	OTF2_Type type;
	OTF2_AttributeValue found;
	if (!OTF2_AttributeList_TestAttributeByID(attributes, attribute) ||
	    OTF2_AttributeList_GetAttributeByID(attributes, attribute, &type, &found))
		return;
	*value = found.uint32;
	OTF2_AttributeList_RemoveAttribute(attributes, attribute);
}
