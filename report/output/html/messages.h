/* The messages that the timeline draws: all of them, or an even sample if they are too many. */
#pragma once

#include "base/json_writer.h"
#include "otf2/event.h"
#include "otf2/trace.h"

struct message_end {
	uint64_t time;
	uint32_t location; /**< NONE until it is seen. */
};

struct drawn_message {
	uint64_t ranks, channel; /**< Together they name it. */
	struct message_end sent, received;
	uint64_t bytes;
	uint32_t tag;
};

/** All zeros is the empty set. */
struct message_set {
	ARRAY(struct drawn_message) messages;
	struct hash_map indices; /**< Plus 1. */
	unsigned halvings;	 /**< Of the share that is kept. */
};

/** @param event A send or a receive. */
void message_set_add(struct message_set *set, const struct trace *trace, const struct event *event);
/** Writes those that have both ends, as page/messages.js reads them. */
void json_messages(struct json_writer *json, const struct message_set *set);
