#include "writer/unwind/rule_cache.h"

#define ENTRY_COUNT ((size_t)1 << RULE_CACHE_BITS)

struct rule_cache *rule_cache_create(void)
{
	struct rule_cache *cache = xcalloc(1, sizeof(*cache));
	/* Unlike aligned_alloc and memset, this touches no page before a sample needs it. */
	cache->allocation = xcalloc(ENTRY_COUNT + 1, sizeof(struct cached_rule));
	cache->by_address =
		(void *)align_up((uintptr_t)cache->allocation, sizeof(struct cached_rule));
	return cache;
}

static void free_rules(struct rule_cache *cache)
{
	array_for_each (rule, &cache->rules)
		if (rule->kind == RULE_GENERAL)
			free(rule->general);
	array_free(&cache->rules);
	hash_map_free(&cache->by_offset);
}

void rule_cache_destroy(struct rule_cache *cache)
{
	free_rules(cache);
	free(cache->allocation);
	free(cache);
}

static struct rule find_by_offset(struct rule_cache *cache, struct frame frame, bool after_call)
{
	uint64_t owner = (uintptr_t)frame.dso << 1 | after_call;
	uint64_t number = hash_map_get(&cache->by_offset, owner, frame.offset);
	if (number)
		return cache->rules.items[number - 1];
	if (cache->rules.count == MAX_CACHED_RULES) {
		free_rules(cache);
		memset(cache->by_address, 0, ENTRY_COUNT * sizeof(struct cached_rule));
	}
	struct rule rule;
	dso_find_rule(frame.dso, frame.offset, after_call, &rule);
	array_append(&cache->rules, rule);
	hash_map_put(&cache->by_offset, owner, frame.offset, cache->rules.count);
	return rule;
}

bool rule_cache_fill(struct address_space *space, struct cached_rule *entry, uint64_t pc,
		     bool after_call)
{
	uint64_t address = after_call ? pc - 1 : pc;
	struct frame frame = address_space_locate(space, address);
	if (!frame.dso)
		return false;
	/* Generated code has no table, so there is nothing but its frame pointers to go by. */
	struct rule rule = { .kind = RULE_FRAME_POINTER };
	if (after_call && address_space_find(space, address)->has_trampolines)
		rule.kind = RULE_ONE_WORD;
	else if (frame.dso->is_file)
		rule = find_by_offset(space->unwinder->rules, frame, after_call);
	if (after_call && rule.flags & RULE_TRAMPOLINE)
		frame.offset++;
	*entry = (struct cached_rule){ .dso = frame.dso, .offset = frame.offset, .rule = rule };
	return true;
}
