/* The rules that have been looked up: by a process's address, and behind that by DSO. */
#pragma once

#include "base/hash_map.h"
#include "writer/unwind/address_space.h"
#include "writer/unwind/rule.h"

#define RULE_CACHE_BITS 12
/** The cache is emptied when it has this many, which take about 9 MiB. */
#define MAX_CACHED_RULES 131000

/** All that a step needs to know about one program counter, in one cache line. */
struct cached_rule {
	uint64_t pc;
	uint64_t context; /**< The space's generation, and whether a call precedes; 0 if unused. */
	struct dso *dso;
	uint64_t offset;
	struct rule rule;
} __attribute__((aligned(64)));

struct rule_cache {
	struct cached_rule *by_address;
	void *allocation;
	ARRAY(struct rule) rules;
	struct hash_map by_offset;
};

struct rule_cache *rule_cache_create(void);
void rule_cache_destroy(struct rule_cache *cache);
bool rule_cache_fill(struct address_space *space, struct cached_rule *entry, uint64_t pc,
		     bool after_call);

/** @return NULL for an address in no mapping. Valid until the next call. */
static inline const struct cached_rule *rule_cache_find(struct address_space *space, uint64_t pc,
							bool after_call)
{
	uint64_t context = space->generation << 1 | after_call;
	uint64_t slot = (pc + context) * 0x9e3779b97f4a7c15 >> (64 - RULE_CACHE_BITS);
	struct cached_rule *entry = &space->unwinder->rules->by_address[slot];
	if (likely(entry->pc == pc && entry->context == context))
		return entry;
	if (!rule_cache_fill(space, entry, pc, after_call))
		return NULL;
	entry->pc = pc;
	entry->context = context;
	return entry;
}
