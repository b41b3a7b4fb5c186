/*
 * What the steps of a merge share. The first process checks the inputs and unifies their
 * definitions; then every process copies the events of its inputs.
 */
#pragma once

#include "base/string_set.h"
#include "base/sync_points.h"
#include "otf2/archive.h"
#include "otf2/trace.h"
#include "otf2/unpaired.h"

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
	WINDOW,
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
	char *notes; /**< Its own and the merge's, one on each line; may be NULL. */

	uint64_t start, end; /**< On its own clock. */
	bool has_mpi;

	/* What copying its events needs. */
	ARRAY(char) anchor;
	sync_points alignment;	/**< To the wall clock, which is the merged trace's. */
	sync_points correction; /**< Follows the alignment. Empty where there is none. */
	/** For each of its messages and collective operations, by location: whether it is unpaired.
	 */
	ARRAY(bool) unpaired;
	/** One item, or none without MPI. They are the input's own references. */
	ARRAY(struct unpaired_references) mpi_references;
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
	ARRAY(uint64_t) rank_locations; /**< The threads that stand for the MPI ranks. */
	ARRAY(struct merged_context) tree;
	bool has_cut_call_paths; /**< The inputs' unwind distances then no longer hold. */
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

static inline const char *text_of(const struct merge *merge, uint64_t reference)
{
	return reference == UNDEFINED ? ""
				      : merge->definitions[STRING].strings.items[reference].text;
}

/** @return false if the input has no such definition. */
static inline bool input_translate(const struct input *input, enum kind kind, uint64_t *reference)
{
	if (*reference >= input->maps[kind].count || !input->maps[kind].items[*reference])
		return false;
	*reference = input->maps[kind].items[*reference] - 1;
	return true;
}

/* Whatever returns false, -1 or NULL has printed an error. */

/* clock.c */
/**
 * @param pairs The value of LO2S::CLOCK_PAIRS.
 * @param steps Receives how often the wall clock was set during the run.
 * @return false, without an error, if the text is not a list of pairs.
 */
bool alignment_init(sync_points *alignment, const char *pairs, size_t *steps);

/** From an input's own clock to the merged trace's. All zeros starts a series of times. */
struct clock_cursor {
	size_t alignment, correction;
};

uint64_t merged_time(const struct input *input, struct clock_cursor *cursor, uint64_t time);

/* folder.c */
/** Creates it, or takes over a killed merge's. @return A descriptor that locks it, or -1. */
int folder_claim(const char *path);
bool folder_publish(const char *path);

/* input.c */
bool input_inspect(struct input *input);
const char *input_property(const struct input *input, const char *name);
OTF2_Reader *input_open(const struct input *input);
/** @param what Completes "it holds". @return false. */
bool input_refuse(const struct input *input, const char *what);

/* definitions.c */
struct definition {
	enum kind kind;
	uint64_t self;
	size_t first, count; /**< Its fields, in words. A string has its merged reference there. */
};

struct definitions {
	ARRAY(struct definition) list;
	ARRAY(uint64_t) words;
	struct string_set *strings; /**< The merged ones. Set by the caller. */
	uint64_t resolution, start, length, understood;
};

bool definitions_load(struct definitions *definitions, const struct input *input);
size_t largest_definition(const struct merge *merge);
void write_definitions(const struct merge *merge, struct archive *archive);

/* contexts.c */
/** A word that tells twins apart; the region, line and parent; and a property's two strings. */
#define CONTEXT_KEY_WORDS 6
/** Call it for each context that may be new. */
void contexts_note(struct merge *merge, uint32_t context);
/** For a full tree. A stack frame that is new hangs below <truncated> in its innermost region. */
uint32_t contexts_add_cut(struct merge *merge, uint64_t key[static CONTEXT_KEY_WORDS]);
/** OTF2's unwind distance of a sample. @param previous NONE at the start of a location. */
uint32_t contexts_distance(const struct merge *merge, uint32_t previous, uint32_t context);

/* unify.c */
bool unify(struct merge *merge, struct input *input);

/* mpi.c */
/** Finds which of MPI's events belong together, and corrects the inputs' clocks by them. */
bool pair_events(struct merge *merge);

/* properties.c */
void write_properties(const struct merge *merge, OTF2_Archive *archive);

/* events.c */
/** A failure to write is left in the archive, for the caller to report. */
bool copy_events(const struct merge *merge, const struct input *input, struct archive *archive);
