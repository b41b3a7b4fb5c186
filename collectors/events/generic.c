/* The names that perf has built in: hardware, software and cache events, and raw codes. */
#include "collectors/events/lookup.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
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
				*text = *end ? end + 1 : end;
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

void generic_names(string_list *names)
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
