#include "report/output/html/messages.h"

#define MOST_MESSAGES 50000
#define MOST_HALVINGS 48

/** By the message's name, so that its send and its receive get the same answer. */
static bool is_kept(const struct message_set *set, const struct drawn_message *message)
{
	uint64_t hash = message->ranks * 0x9e3779b97f4a7c15 + message->channel + 1;
	hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
	hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
	return hash <= UINT64_MAX >> set->halvings;
}

static void append(struct message_set *set, struct drawn_message message)
{
	array_append(&set->messages, message);
	hash_map_put(&set->indices, message.ranks, message.channel, set->messages.count);
}

static void halve(struct message_set *set)
{
	size_t count = set->messages.count;
	set->halvings++;
	set->messages.count = 0;
	hash_map_free(&set->indices);
	for (size_t i = 0; i < count; i++) {
		if (is_kept(set, &set->messages.items[i]))
			append(set, set->messages.items[i]);
	}
}

static struct message_end *end_of(struct drawn_message *message, const struct event *event)
{
	return event->kind == EVENT_SEND ? &message->sent : &message->received;
}

void message_set_add(struct message_set *set, const struct trace *trace, const struct event *event)
{
	uint64_t own = process_of(trace, event->location)->rank_index, peer = event->peer;
	struct drawn_message message = {
		.ranks = event->kind == EVENT_SEND ? own << 32 | peer : peer << 32 | own,
		.channel = message_key(event) << 32 | event->sequence,
		.sent.location = NONE,
		.received.location = NONE,
		.bytes = event->bytes,
		.tag = event->tag,
	};
	if (own == NONE || peer == NONE || !is_kept(set, &message))
		return;
	struct message_end end = { event->time, event->location };
	/* Other tools' clocks may put the receive first. */
	uint64_t known = hash_map_get(&set->indices, message.ranks, message.channel);
	if (known && end_of(&set->messages.items[known - 1], event)->location == NONE) {
		*end_of(&set->messages.items[known - 1], event) = end;
		return;
	}
	*end_of(&message, event) = end;
	if (set->messages.count < MOST_MESSAGES)
		append(set, message);
	while (set->messages.count == MOST_MESSAGES && set->halvings < MOST_HALVINGS)
		halve(set);
}

void json_messages(struct json_writer *json, const struct message_set *set)
{
	uint64_t time = 0;
	json_begin_array(json, "messages");
	array_for_each (message, &set->messages) {
		if (message->sent.location == NONE || message->received.location == NONE)
			continue;
		json_integer(json, NULL, (int64_t)(message->sent.time - time));
		json_integer(json, NULL, (int64_t)(message->received.time - message->sent.time));
		json_unsigned(json, NULL, message->sent.location);
		json_unsigned(json, NULL, message->received.location);
		json_unsigned(json, NULL, message->tag);
		json_unsigned(json, NULL, message->bytes);
		time = message->sent.time;
	}
	json_end_array(json);
	json_unsigned(json, "message_stride", UINT64_C(1) << set->halvings);
}
