/* Gives each definition of an input its reference in the merged trace. */
#include <inttypes.h>

#include "base/log.h"
#include "merge/merge.h"

#define MAX_FIELDS 9
#define MAX_WHOLE_CONTEXTS 1500000

/** What each field refers to. Any further fields are like the last. */
struct layout {
	enum kind fields[MAX_FIELDS];
	bool is_nameless; /**< Nothing can refer to it. */
	bool is_private;  /**< Never the same thing as one in another input. */
};

static const struct layout layouts[KINDS] = {
	[ATTRIBUTE] = { .fields = { STRING, STRING } },
	[PARAMETER] = { .fields = { STRING } },
	[NODE] = { .fields = { STRING, STRING, NODE } },
	[NODE_DOMAIN] = { { NODE }, .is_nameless = true },
	[PROCESS] = { { STRING, PLAIN, NODE, PROCESS }, .is_private = true },
	[PROCESS_PROPERTY] = { { PROCESS, STRING }, .is_nameless = true },
	[LOCATION] = { { STRING, PLAIN, PLAIN, PROCESS }, .is_private = true },
	[REGION] = { .fields = { STRING, STRING, STRING, PLAIN, PLAIN, PLAIN, STRING } },
	[SOURCE_LINE] = { .fields = { STRING } },
	[CONTEXT] = { .fields = { REGION, SOURCE_LINE, CONTEXT, STRING, STRING, STRING, STRING } },
	[CONTEXT_PROPERTY] = { { CONTEXT, STRING, STRING }, .is_nameless = true },
	[GENERATOR] = { .fields = { STRING } },
	[MEMBER] = { .fields = { STRING, STRING, [7] = STRING } },
	[METRIC] = { .fields = { [3] = MEMBER, MEMBER, MEMBER, MEMBER, MEMBER, MEMBER } },
	[PARADIGM] = { { PLAIN, STRING }, .is_nameless = true },
	[GROUP] = { .fields = { STRING, [4] = LOCATION, LOCATION, LOCATION, LOCATION, LOCATION } },
	[COMMUNICATOR] = { { STRING, GROUP, COMMUNICATOR }, .is_private = true },
	[WINDOW] = { .fields = { STRING, COMMUNICATOR } },
	[IO_PARADIGM] = { .fields = { STRING, STRING } },
	[IO_FILE] = { .fields = { STRING, NODE } },
	[HANDLE] = { { STRING, IO_FILE, IO_PARADIGM, PLAIN, COMMUNICATOR, HANDLE },
		     .is_private = true },
	[HANDLE_STATE] = { { HANDLE }, .is_nameless = true },
};
static const struct layout instance_layout = { .fields = { PLAIN, METRIC, LOCATION, NODE } };

static const struct layout mpi_group_layout = { .fields = { STRING } };

struct unifier {
	struct merge *merge;
	struct input *input;
	struct definitions definitions;
	ARRAY(uint64_t) key;
	struct hash_map ranks; /**< Plus 1, by process, in the trace of a whole node. */
	bool run_is_marked;
};

/*
 * Twins within one input stay apart. Each input's tree of contexts so keeps its shape, and the
 * unwind distances of its events stay right.
 */
static uint32_t intern_apart(struct unifier *unifier, enum kind kind)
{
	struct merge *merge = unifier->merge;
	uint32_t first = merged_definition(merge, kind, unifier->key.items, unifier->key.count);
	array_cover(&merge->uses[kind], first);
	struct use *use = &merge->uses[kind].items[first];
	if (use->input != unifier->input) {
		*use = (struct use){ unifier->input, 0 };
		return first;
	}
	unifier->key.items[0] = ++use->repeats;
	return merged_definition(merge, kind, unifier->key.items, unifier->key.count);
}

static bool claim_run(struct unifier *unifier, uint64_t run)
{
	const struct input *other = hash_map_get_pointer(&unifier->merge->runs, run, 0);
	if (other)
		log_error("'%s' and '%s' hold the same run; name it only once", other->name,
			  unifier->input->name);
	else
		hash_map_put(&unifier->merge->runs, run, 0, (uintptr_t)unifier->input);
	return !other;
}

static void add_property(struct merge *merge, uint32_t process, const char *name, uint64_t value)
{
	const uint64_t key[] = { 0, process, merged_string(merge, name), value };
	merged_definition(merge, PROCESS_PROPERTY, key, COUNT_OF(key));
}

static uint32_t root_node(struct merge *merge)
{
	const uint64_t key[] = { 0, merged_string(merge, "job"), merged_string(merge, "job"),
				 UNDEFINED };
	return merged_definition(merge, NODE, key, COUNT_OF(key));
}

/** Otherwise the group stands for the machine, whichever rank has measured that. */
static bool is_process_node(const struct merge *merge, uint64_t node)
{
	if (node == UNDEFINED)
		return false;
	return !strcmp(text_of(merge, key_of(merge, NODE, node)[2]), PROCESS_CLASS);
}

/** An accelerator's group has the rank of the process that uses it. */
static bool belongs_to_process(const struct merge *merge, const uint64_t *group)
{
	if (group[1] != OTF2_LOCATION_GROUP_TYPE_ACCELERATOR || group[3] == UNDEFINED)
		return is_process_node(merge, group[2]);
	return is_process_node(merge, key_of(merge, PROCESS, group[3])[3]);
}

static uint32_t add_private(struct unifier *unifier, enum kind kind)
{
	unifier->key.items[0] = unifier->merge->definitions[kind].strings.count;
	return merged_definition(unifier->merge, kind, unifier->key.items, unifier->key.count);
}

static uint32_t add_process(struct unifier *unifier, uint64_t self, uint64_t *fields)
{
	struct merge *merge = unifier->merge;
	const struct input *input = unifier->input;
	bool has_rank = input->rank != UNRANKED && belongs_to_process(merge, fields);
	uint64_t rank = has_rank ? input->rank : hash_map_get(&unifier->ranks, self, 0) - 1;
	if (rank != UNRANKED) {
		AUTO_FREE char *name =
			xasprintf("rank %" PRIu64 ": %s", rank, text_of(merge, fields[0]));
		fields[0] = merged_string(merge, name);
	}
	uint32_t process = add_private(unifier, PROCESS);
	if (has_rank)
		add_property(merge, process, PROPERTY_RANK, input->rank);
	if (input->run && !unifier->run_is_marked)
		add_property(merge, process, PROPERTY_RUN, input->run);
	unifier->run_is_marked = true;
	return process;
}

static uint32_t add_context(struct unifier *unifier)
{
	struct merge *merge = unifier->merge;
	if (merge->tree.count < MAX_WHOLE_CONTEXTS) {
		uint32_t context = intern_apart(unifier, CONTEXT);
		contexts_note(merge, context);
		return context;
	}
	if (!merge->has_cut_call_paths)
		append_text(&unifier->input->notes, "\n",
			    "the traces have more than 1,500,000 different frames on their call "
			    "paths, so from this one on, new paths are <truncated> to their last");
	merge->has_cut_call_paths = true;
	return contexts_add_cut(merge, unifier->key.items);
}

/** Every host has a "cpu 0". */
static void name_node_location(struct unifier *unifier, uint64_t *fields)
{
	struct merge *merge = unifier->merge;
	if (fields[3] == UNDEFINED || fields[1] == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM)
		return;
	if (is_process_node(merge, key_of(merge, PROCESS, fields[3])[3]))
		return;
	const char *host = input_property(unifier->input, PROPERTY_HOST);
	bool names_host = merge->has_several_hosts && host;
	AUTO_FREE char *name = xasprintf("%s%s%s", text_of(merge, fields[0]),
					 names_host ? " on " : "", names_host ? host : "");
	fields[0] = merged_string(merge, string_set_add_distinct(&merge->node_locations, name));
}

static bool is_of_mpi(const uint64_t *group)
{
	return group[2] == OTF2_PARADIGM_MPI;
}

/** Takes the members out of the key, as each input knows only its own ranks. */
static void add_rank_locations(struct unifier *unifier)
{
	__auto_type all = &unifier->merge->rank_locations;
	const size_t first = 5;
	for (size_t rank = 0; first + rank < unifier->key.count; rank++) {
		uint64_t location = unifier->key.items[first + rank];
		if (rank == all->count)
			array_append(all, OTF2_UNDEFINED_LOCATION);
		if (all->items[rank] == OTF2_UNDEFINED_LOCATION &&
		    input_translate(unifier->input, LOCATION, &location))
			all->items[rank] = location;
	}
	unifier->key.count = first;
	unifier->input->has_mpi = true;
}

static uint32_t add_key(struct unifier *unifier, enum kind kind, uint64_t self)
{
	struct merge *merge = unifier->merge;
	uint64_t *fields = unifier->key.items + 1;
	if (kind == PROCESS)
		return add_process(unifier, self, fields);
	if (kind == CONTEXT)
		return add_context(unifier);
	if (kind == GROUP && is_of_mpi(fields) && fields[1] == OTF2_GROUP_TYPE_COMM_LOCATIONS)
		add_rank_locations(unifier);
	/* Its name is the same in all its members, and in no other. */
	if (kind == COMMUNICATOR && fields[1] != UNDEFINED &&
	    is_of_mpi(key_of(merge, GROUP, fields[1]) + 1))
		return intern_apart(unifier, kind);
	if (kind == LOCATION)
		name_node_location(unifier, fields);
	if (kind == NODE && fields[2] == UNDEFINED && strcmp(text_of(merge, fields[1]), "job") != 0)
		fields[2] = root_node(merge);
	if (layouts[kind].is_private ||
	    (kind == NODE && !strcmp(text_of(merge, fields[1]), PROCESS_CLASS)))
		return add_private(unifier, kind);
	if (layouts[kind].is_nameless)
		return merged_definition(merge, kind, unifier->key.items, unifier->key.count);
	return intern_apart(unifier, kind);
}

static bool make_key(struct unifier *unifier, const struct definition *definition)
{
	const uint64_t *fields = &unifier->definitions.words.items[definition->first];
	const struct layout *layout = definition->kind == METRIC && fields[0] == FORM_INSTANCE
					      ? &instance_layout
					      : &layouts[definition->kind];
	if (definition->kind == GROUP && is_of_mpi(fields))
		layout = &mpi_group_layout;
	unifier->key.count = 0;
	array_append(&unifier->key, 0);
	for (size_t i = 0; i < definition->count; i++) {
		enum kind kind = layout->fields[min_u64(i, MAX_FIELDS - 1)];
		uint64_t field = fields[i];
		if (kind != PLAIN && field != UNDEFINED &&
		    !input_translate(unifier->input, kind, &field))
			return false;
		array_append(&unifier->key, field);
	}
	return true;
}

static bool add(struct unifier *unifier, const struct definition *definition)
{
	struct input *input = unifier->input;
	enum kind kind = definition->kind;
	if (definition->self >= unifier->definitions.list.count ||
	    (kind != STRING && !make_key(unifier, definition)))
		return input_refuse(input, "a reference to something undefined");
	const uint64_t *fields = &unifier->definitions.words.items[definition->first];
	uint32_t reference =
		kind == STRING ? (uint32_t)fields[0] : add_key(unifier, kind, definition->self);
	if (!layouts[kind].is_nameless) {
		array_cover(&input->maps[kind], definition->self);
		input->maps[kind].items[definition->self] = reference + 1;
	}
	if (kind == LOCATION)
		array_append(&input->locations,
			     (struct input_location){ definition->self, fields[2] });
	if (kind == PROCESS_PROPERTY &&
	    !strcmp(text_of(unifier->merge, unifier->key.items[2]), PROPERTY_RUN))
		return claim_run(unifier, fields[2]);
	return true;
}

/** Contexts at different instructions of one line are different contexts. */
static void copy_properties_into_contexts(struct definitions *definitions)
{
	struct hash_map contexts = { 0 };
	array_for_each (definition, &definitions->list) {
		uint64_t *fields = &definitions->words.items[definition->first];
		if (definition->kind == CONTEXT)
			hash_map_put(&contexts, definition->self, 0, (uintptr_t)fields);
		if (definition->kind != CONTEXT_PROPERTY)
			continue;
		uint64_t *context = hash_map_get_pointer(&contexts, fields[0], 0);
		if (context)
			memcpy(context + (context[3] == UNDEFINED ? 3 : 5), fields + 1,
			       2 * sizeof(*fields));
	}
	hash_map_free(&contexts);
}

static void find_ranks(struct unifier *unifier)
{
	array_for_each (definition, &unifier->definitions.list) {
		if (definition->kind != PROCESS_PROPERTY)
			continue;
		const uint64_t *fields = &unifier->definitions.words.items[definition->first];
		uint64_t name = fields[1];
		if (fields[2] != UNRANKED && input_translate(unifier->input, STRING, &name) &&
		    !strcmp(text_of(unifier->merge, name), PROPERTY_RANK))
			hash_map_put(&unifier->ranks, fields[0], 0, fields[2] + 1);
	}
}

static bool add_all(struct unifier *unifier)
{
	struct definitions *definitions = &unifier->definitions;
	copy_properties_into_contexts(definitions);
	/* A property's strings may come after its context. */
	array_for_each (definition, &definitions->list) {
		if (definition->kind == STRING && !add(unifier, definition))
			return false;
	}
	/* In a merged trace, the names have their ranks already. */
	if (unifier->input->run)
		find_ranks(unifier);
	array_for_each (definition, &definitions->list) {
		if (definition->kind != STRING && !add(unifier, definition))
			return false;
	}
	unifier->input->start = definitions->start;
	unifier->input->end = definitions->start + definitions->length;
	return true;
}

bool unify(struct merge *merge, struct input *input)
{
	struct unifier unifier = { .merge = merge, .input = input };
	unifier.definitions.strings = &merge->definitions[STRING];
	merged_string(merge, ""); /* Readers expect it first. */
	if (input->run && !claim_run(&unifier, input->run))
		return false;
	bool done = definitions_load(&unifier.definitions, input);
	if (done)
		done = add_all(&unifier);
	array_free(&unifier.definitions.list);
	array_free(&unifier.definitions.words);
	array_free(&unifier.key);
	hash_map_free(&unifier.ranks);
	return done;
}
