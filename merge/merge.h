/*
 * What the steps of a merge share. The first process checks the inputs and unifies their
 * definitions; then every process copies the events of its inputs.
 */
#pragma once

#include "base/string_set.h"
#include "merge/clock.h"
#include "otf2/archive.h"
#include "otf2/trace.h"

#define UNRANKED UINT64_MAX
#define UNDEFINED OTF2_UNDEFINED_UINT32

/** In the order of writing: a definition refers only to its own kind and to earlier ones. */
enum kind {
	PLAIN, /**< Not a kind: a field that is no reference. */
	STRING,
	ATTRIBUTE,
	PARAMETER,
	NODE,
	NODE_DOMAIN,
	PROCESS,
	PROCESS_PROPERTY,
	LOCATION,
	REGION,
	SOURCE_LINE,
	CONTEXT,
	CONTEXT_PROPERTY,
	GENERATOR,
	MEMBER,
	METRIC,
	PARADIGM,
	GROUP,
	COMMUNICATOR,
	IO_PARADIGM,
	IO_FILE,
	HANDLE,
	HANDLE_STATE,
	KINDS,
};

/** The first field of a METRIC, as both forms share their references. */
enum metric_form {
	FORM_CLASS,
	FORM_INSTANCE,
};

struct input_location {
	uint64_t reference, events;
};

struct input {
	const char *name; /**< As the user gave it. */
	size_t position;
	uint64_t rank;
	uint64_t run; /**< Tells this run from any other; 0 for a merged trace. */
	ARRAY(struct property) properties;
	char *description;

	/* What copying its events needs. */
	ARRAY(char) anchor;
	struct alignment alignment;
	ARRAY(struct input_location) locations;
	ARRAY(uint32_t) maps[KINDS]; /**< From its references to the merged ones plus 1. */
};

struct use {
	const struct input *input; /**< The last that had this definition. */
	uint64_t repeats;
};

struct merged_context {
	uint32_t parent, depth;
	uint32_t open_region; /**< The innermost that it is in, or is. */
};

struct merge {
	ARRAY(struct input) inputs;
	/** Except for strings: a word that tells twins apart, then a word for each field. */
	struct string_set definitions[KINDS];
	ARRAY(struct use) uses[KINDS];
	struct hash_map runs; /**< To the input that holds each. */
	uint64_t start, end;
	ARRAY(struct merged_context) tree;
	uint32_t truncated_region; /**< Plus 1. */
	bool has_cut_call_paths;   /**< The inputs' unwind distances then no longer hold. */
	bool has_several_hosts;
	struct string_set node_locations; /**< The names of those that belong to no process. */
};

static inline uint32_t merged_string(struct merge *merge, const char *text)
{
	return string_set_add(&merge->definitions[STRING], text, strlen(text));
}

static inline uint32_t merged_definition(struct merge *merge, enum kind kind, const uint64_t *key,
					 size_t words)
{
	return string_set_add(&merge->definitions[kind], (const char *)key, words * sizeof(*key));
}

static inline const uint64_t *key_of(const struct merge *merge, enum kind kind, uint64_t reference)
{
	return (const void *)merge->definitions[kind].strings.items[reference].text;
}

/** @return false if the input has no such definition. */
static inline bool input_translate(const struct input *input, enum kind kind, uint64_t *reference)
{
	if (*reference >= input->maps[kind].count || !input->maps[kind].items[*reference])
		return false;
	*reference = input->maps[kind].items[*reference] - 1;
	return true;
}

/* Whatever returns false or NULL has printed an error. */

/* input.c */
bool input_inspect(struct input *input);
const char *input_property(const struct input *input, const char *name);
void input_add_note(struct input *input, const char *note);
OTF2_Reader *input_open(const struct input *input);
/** @param what Completes "it holds". @return false. */
bool input_refuse(const struct input *input, const char *what);

/* read_definitions.c */
struct definition {
	enum kind kind;
	uint64_t self;
	size_t first, count; /**< Its fields, in words. A string has its merged reference there. */
};

struct definitions {
	ARRAY(struct definition) list;
	ARRAY(uint64_t) words;
	uint64_t resolution, start, length;
};

bool definitions_load(struct definitions *definitions, const struct input *input,
		      struct string_set *strings);

/* unify.c */
bool unify(struct merge *merge, struct input *input);

/* write_definitions.c */
size_t largest_definition(const struct merge *merge);
void write_definitions(const struct merge *merge, struct archive *archive);

/* properties.c */
void write_properties(const struct merge *merge, OTF2_Archive *archive);

/* events.c */
/** A failure to write is left in the archive, for the caller to report. */
bool copy_events(const struct merge *merge, const struct input *input, struct archive *archive);
