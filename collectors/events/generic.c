/* The names that perf has built in: hardware, software and cache events, and raw codes. */
#include "collectors/events/lookup.h"

#define HARDWARE(name, config)                                                                     \
	{                                                                                          \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config                                   \
	}
#define SOFTWARE(name, config)                                                                     \
	{                                                                                          \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config                                   \
	}

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

#define SPELLINGS 4
#define LOADS (1U << PERF_COUNT_HW_CACHE_OP_READ)
#define STORES (1U << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCHES (1U << PERF_COUNT_HW_CACHE_OP_PREFETCH)

/* These three are in the order of the kernel's numbers. */
static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static const char *const operations[][SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

static bool cache_has(size_t cache, size_t operation)
{
	unsigned possible = LOADS | STORES | PREFETCHES;
	if (cache == PERF_COUNT_HW_CACHE_L1I)
		possible = LOADS | PREFETCHES;
	else if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		possible = LOADS;
	return possible >> operation & 1;
}

/** Steps over one of the words and its hyphen. @return Its row, or @p fallback. */
static size_t take_word(const char **text, const char *const words[][SPELLINGS], size_t count,
			size_t fallback)
{
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < SPELLINGS && words[row][i]; i++) {
			size_t length = strlen(words[row][i]);
			if (strncasecmp(*text, words[row][i], length))
				continue;
			const char *end = *text + length;
			if (!*end || (*end == '-' && end[1])) {
				*text = end + (*end == '-');
				return row;
			}
		}
	}
	return fallback;
}

static bool encode_cache_event(const char *name, struct event_encoding *ret)
{
	size_t cache = take_word(&name, caches, COUNT_OF(caches), SIZE_MAX);
	size_t operation = take_word(&name, operations, COUNT_OF(operations), 0);
	size_t result = take_word(&name, results, COUNT_OF(results), 0);
	*ret = (struct event_encoding){ .type = PERF_TYPE_HW_CACHE,
					.config = cache | operation << 8 | result << 16 };
	return cache != SIZE_MAX && !*name && cache_has(cache, operation);
}

static bool encode_raw(const char *name, struct event_encoding *ret)
{
	if (*name != 'r' && *name != 'R')
		return false;
	const char *digits = name + (strncasecmp(name + 1, "0x", 2) ? 1 : 3);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	*ret = (struct event_encoding){ .type = PERF_TYPE_RAW,
					.config = strtoull(digits, NULL, 16) };
	return count && count <= 16 && !digits[count];
}

bool generic_encode(const char *name, struct event_encoding *ret)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
		if (!strcasecmp(name, generic_events[i].name)) {
			*ret = (struct event_encoding){ .type = generic_events[i].type,
							.config = generic_events[i].config };
			return true;
		}
	}
	return encode_cache_event(name, ret) || encode_raw(name, ret);
}

bool generic_find(struct lookup *lookup, const char *name)
{
	struct event_encoding encoding;
	if (!generic_encode(name, &encoding))
		return false;
	if (encoding.type == PERF_TYPE_SOFTWARE)
		array_append(&lookup->event->encodings, encoding);
	else
		sysfs_add_for_cores(lookup, encoding);
	return true;
}

void generic_names(name_list *names)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++)
		array_append(names, xstrdup(generic_events[i].name));
	for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
		for (size_t i = 0; i < COUNT_OF(operations); i++) {
			if (!cache_has(cache, i))
				continue;
			const char *name = caches[cache][0];
			array_append(names, xasprintf("%s-%s", name, operations[i][1]));
			array_append(names, xasprintf("%s-%s-misses", name, operations[i][0]));
		}
	}
}
