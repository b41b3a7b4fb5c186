/* Keeps the merged tree of calling contexts within a limit, however many inputs there are. */
#include "merge/merge.h"

enum {
	KEY_REGION = 1,
	KEY_PARENT = 3,
	KEY_PARADIGM_OF_REGION = 5,
};

static bool is_frame(const struct merge *merge, const uint64_t *key)
{
	return key[KEY_REGION] != UNDEFINED &&
	       key_of(merge, REGION, key[KEY_REGION])[KEY_PARADIGM_OF_REGION] ==
		       OTF2_PARADIGM_SAMPLING;
}

static uint32_t truncated_region(struct merge *merge)
{
	uint32_t name = merged_string(merge, TRUNCATED_NAME), none = merged_string(merge, "");
	const uint64_t key[] = { 0,
				 name,
				 name,
				 none,
				 OTF2_REGION_ROLE_ARTIFICIAL,
				 OTF2_PARADIGM_NONE,
				 OTF2_REGION_FLAG_NONE,
				 UNDEFINED,
				 0,
				 0 };
	return merged_definition(merge, REGION, key, COUNT_OF(key));
}

static bool is_truncation(const struct merge *merge, const uint64_t *key)
{
	return key[KEY_REGION] != UNDEFINED &&
	       !strcmp(text_of(merge, key_of(merge, REGION, key[KEY_REGION])[1]), TRUNCATED_NAME);
}

void contexts_note(struct merge *merge, uint32_t context)
{
	if (context < merge->tree.count)
		return;
	const uint64_t *key = key_of(merge, CONTEXT, context);
	struct merged_context added = { NONE, 1, context };
	if (key[KEY_PARENT] != UNDEFINED) {
		const struct merged_context *parent = &merge->tree.items[key[KEY_PARENT]];
		added.parent = (uint32_t)key[KEY_PARENT];
		added.depth = parent->depth + 1;
		if (is_frame(merge, key) || is_truncation(merge, key))
			added.open_region = parent->open_region;
	}
	array_append(&merge->tree, added);
}

static uint32_t add_context(struct merge *merge, const uint64_t *key)
{
	uint32_t context = merged_definition(merge, CONTEXT, key, CONTEXT_KEY_WORDS);
	contexts_note(merge, context);
	return context;
}

uint32_t contexts_add_cut(struct merge *merge, uint64_t key[static CONTEXT_KEY_WORDS])
{
	if (key[KEY_PARENT] != UNDEFINED && is_frame(merge, key) &&
	    !string_set_has(&merge->definitions[CONTEXT], (const char *)key,
			    CONTEXT_KEY_WORDS * sizeof(*key))) {
		uint32_t region = merge->tree.items[key[KEY_PARENT]].open_region;
		const uint64_t truncated[CONTEXT_KEY_WORDS] = { 0,	   truncated_region(merge),
								UNDEFINED, region,
								UNDEFINED, UNDEFINED };
		key[KEY_PARENT] = add_context(merge, truncated);
	}
	return add_context(merge, key);
}

uint32_t contexts_distance(const struct merge *merge, uint32_t previous, uint32_t context)
{
	const struct merged_context *tree = merge->tree.items;
	uint32_t distance = 1;
	while (context != previous && context != NONE) {
		if (previous != NONE && tree[previous].depth > tree[context].depth) {
			previous = tree[previous].parent;
		} else {
			context = tree[context].parent;
			distance++;
		}
	}
	return distance;
}
