/* The PMUs that the kernel describes in sysfs, with their formats and named events. */
#include <dirent.h>
#include <errno.h>
#include <math.h>

#include "base/nearest.h"
#include "collectors/events/lookup.h"

#define UNCORE_PREFIX "uncore_"
/* Where a generic event's config names its PMU. Linux 5.13 is newer than some headers. */
#define PMU_TYPE_SHIFT 32

static const char *const core_kinds[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };

/** Leaves out names with a dot, such as an event's .scale and .unit. */
static int is_plain(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static string_list list_folder(const char *pmu_folder, const char *pmu, const char *part)
{
	AUTO_FREE char *path = xasprintf("%s/%s/%s", pmu_folder, pmu, part);
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_plain, versionsort);
	string_list names = { 0 };
	for (int i = 0; i < count; i++) {
		array_append(&names, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return names;
}

/** The first line of PMU/PART/NAME plus the suffix, with NAME in any case; or NULL. */
static char *read_entry(const char *pmu_folder, const char *pmu, const char *part, const char *name,
			const char *suffix)
{
	AUTO_STRINGS string_list entries = list_folder(pmu_folder, pmu, part);
	char *text = NULL;
	array_for_each (entry, &entries)
		if (!text && !strcasecmp(*entry, name))
			text = read_text("%s/%s/%s/%s%s", pmu_folder, pmu, part, *entry, suffix);
	if (text)
		text[strcspn(text, "\r\n")] = '\0';
	return text;
}

/** @return -1 if there is no such PMU. */
static long long pmu_type(const char *pmu_folder, const char *pmu)
{
	AUTO_FREE char *path = xasprintf("%s/%s/type", pmu_folder, pmu);
	return read_number(path, -1);
}

static void add_for_pmu(struct lookup *lookup, const char *pmu, struct event_encoding encoding)
{
	AUTO_FREE char *cores = read_text("%s/%s/cpus", lookup->pmu_folder, pmu);
	AUTO_FREE char *readers = read_text("%s/%s/cpumask", lookup->pmu_folder, pmu);
	encoding.pmu = xstrdup(pmu);
	encoding.per_cpu_only = readers && !cores;
	if (cores || readers)
		encoding.cpus = list_cpus(cores ? cores : readers);
	array_append(&lookup->event->encodings, encoding);
}

static struct event_encoding bound_to_core(struct event_encoding encoding, uint32_t type)
{
	if (encoding.type == PERF_TYPE_RAW)
		encoding.type = type;
	else
		encoding.config |= (uint64_t)type << PMU_TYPE_SHIFT;
	return encoding;
}

void sysfs_add_for_cores(struct lookup *lookup, struct event_encoding encoding)
{
	for (size_t i = 0; i < COUNT_OF(core_kinds); i++) {
		long long type = pmu_type(lookup->pmu_folder, core_kinds[i]);
		if (type >= 0)
			add_for_pmu(lookup, core_kinds[i], bound_to_core(encoding, (uint32_t)type));
	}
	if (!lookup->event->encodings.count)
		array_append(&lookup->event->encodings, encoding);
}

void sysfs_add_by_type(struct lookup *lookup, struct event_encoding encoding)
{
	AUTO_STRINGS string_list pmus = list_folder(lookup->pmu_folder, "", "");
	array_for_each (pmu, &pmus)
		if (pmu_type(lookup->pmu_folder, *pmu) == encoding.type)
			add_for_pmu(lookup, *pmu, encoding);
	if (!lookup->event->encodings.count)
		array_append(&lookup->event->encodings, encoding);
}

/** An encoding in the making. */
struct builder {
	struct lookup *lookup;
	const char *pmu;
	struct event_encoding encoding;
	string_list open_terms; /**< Those that a named event leaves to the user, with "term=?". */
};

static uint64_t *config_named(struct event_encoding *encoding, const char *name)
{
	if (!strcasecmp(name, "config"))
		return &encoding->config;
	if (!strcasecmp(name, "config1"))
		return &encoding->config1;
	return !strcasecmp(name, "config2") ? &encoding->config2 : NULL;
}

/** Spreads the value over the bits of a format like "config:0-7,32-35". */
static void place_bits(struct builder *builder, const char *term, char *format, uint64_t value)
{
	uint64_t *config = config_named(&builder->encoding, strsep(&format, ":"));
	if (!config || !format) {
		if (value)
			lookup_fail(builder->lookup,
				    "'%s' lies outside config, config1 and config2; leave it out",
				    term);
		return;
	}
	AUTO_ARRAY id_list bits = list_cpus(format);
	array_for_each (bit, &bits) {
		if (*bit < 64) {
			*config = (*config & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
			value >>= 1;
		}
	}
	if (value)
		lookup_fail(builder->lookup, "'%s' has only %zu bits; give a smaller value", term,
			    bits.count);
}

static uint64_t parse_value(struct builder *builder, const char *term, const char *text)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (*text == '-' || end == text || *end || errno)
		lookup_fail(builder->lookup, "'%s' cannot be '%s'; give a number like 60 or 0x3c",
			    term, text);
	return value;
}

/** @param text NULL stands for 1. @return false if the PMU has no such term. */
static bool set_term(struct builder *builder, const char *term, const char *text)
{
	AUTO_FREE char *format =
		read_entry(builder->lookup->pmu_folder, builder->pmu, "format", term, "");
	uint64_t *whole = config_named(&builder->encoding, term);
	if (!format && !whole)
		return false;
	uint64_t value = text ? parse_value(builder, term, text) : 1;
	if (format)
		place_bits(builder, term, format, value);
	else
		*whole = value;
	return true;
}

static void take_scale_and_unit(struct builder *builder, const char *name)
{
	const char *pmu_folder = builder->lookup->pmu_folder;
	struct event *event = builder->lookup->event;
	AUTO_FREE char *scale_text = read_entry(pmu_folder, builder->pmu, "events", name, ".scale");
	double scale = scale_text ? strtod(scale_text, NULL) : 1;
	if (!isfinite(scale) || scale <= 0)
		lookup_fail(builder->lookup,
			    "sysfs gives it the scale '%s'; give its terms instead", scale_text);
	if (event->encodings.count && scale != event->scale)
		lookup_fail(builder->lookup, "PMUs count it in different units; name one: %s/%s/",
			    builder->pmu, name);
	event->scale = scale;
	free(event->unit);
	event->unit = read_entry(pmu_folder, builder->pmu, "events", name, ".unit");
}

static bool set_named_event(struct builder *builder, const char *name)
{
	AUTO_FREE char *terms =
		read_entry(builder->lookup->pmu_folder, builder->pmu, "events", name, "");
	if (!terms)
		return false;
	for (char *rest = terms, *value; (value = strsep(&rest, ", "));) {
		const char *term = strsep(&value, "=");
		if (value && !strcmp(value, "?"))
			array_append(&builder->open_terms, xstrdup(term));
		else if (*term && !set_term(builder, term, value) && strcmp(term, "period"))
			lookup_fail(builder->lookup, "sysfs gives it the unknown term '%s'", term);
	}
	take_scale_and_unit(builder, name);
	return true;
}

/** As in cpu_atom/cycles/ and cpu/r1a8/. */
static bool set_generic_event(struct builder *builder, const char *name)
{
	struct event_encoding generic;
	if (!generic_encode(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
		return false;
	bool is_kind = false;
	for (size_t i = 0; i < COUNT_OF(core_kinds); i++)
		is_kind |= !strcmp(builder->pmu, core_kinds[i]);
	if (is_kind || generic.type == PERF_TYPE_RAW)
		generic = bound_to_core(generic, builder->encoding.type);
	else if (strcmp(builder->pmu, "cpu"))
		return false;
	builder->encoding.type = generic.type;
	builder->encoding.config = generic.config;
	return true;
}

static void refuse_term(struct builder *builder, const char *term)
{
	AUTO_STRINGS string_list names =
		list_folder(builder->lookup->pmu_folder, builder->pmu, "events");
	AUTO_ARRAY string_list formats =
		list_folder(builder->lookup->pmu_folder, builder->pmu, "format");
	array_for_each (format, &formats)
		array_append(&names, *format);
	const char *nearest = nearest_in_list(term, &names);
	if (!strcasecmp(term, "period") || !strcasecmp(term, "freq"))
		lookup_fail(builder->lookup, "leave out '%s', and use --count or --frequency",
			    term);
	else if (nearest)
		lookup_fail(builder->lookup, "%s has no '%s'; did you mean '%s'?", builder->pmu,
			    term, nearest);
	else
		lookup_fail(builder->lookup, "%s has no '%s'; see events and format in %s/%s",
			    builder->pmu, term, builder->lookup->pmu_folder, builder->pmu);
}

static void encode(struct lookup *lookup, const char *pmu, const char *terms)
{
	struct builder builder = { .lookup = lookup,
				   .pmu = pmu,
				   .encoding.type = (uint32_t)pmu_type(lookup->pmu_folder, pmu) };
	AUTO_FREE char *copy = xstrdup(terms);
	/* Named events come first, so that the user's terms win wherever they stand. */
	AUTO_ARRAY ARRAY(char *) settings = { 0 };
	for (char *rest = copy, *term; (term = strsep(&rest, ","));) {
		term += strspn(term, " ");
		for (size_t end = strlen(term); end && term[end - 1] == ' ';)
			term[--end] = '\0';
		if (!*term || set_named_event(&builder, term))
			continue;
		if (!set_generic_event(&builder, term))
			array_append(&settings, term);
	}
	if (!terms[strspn(terms, ", ")])
		lookup_fail(lookup, "it names no event; put one between the slashes");
	array_for_each (setting, &settings) {
		char *value = *setting;
		const char *term = strsep(&value, "=");
		if (value && *value && !strcasecmp(term, "name")) {
			free(lookup->event->name);
			lookup->event->name = xstrdup(value);
		} else if (!set_term(&builder, term, value)) {
			refuse_term(&builder, term);
		}
	}
	array_for_each (open, &builder.open_terms) {
		bool given = false;
		array_for_each (setting, &settings)
			given |= !strcasecmp(*setting, *open);
		if (!given)
			lookup_fail(lookup, "it needs a value for '%s': %s/%s,%s=N/", *open, pmu,
				    terms, *open);
	}
	string_list_free(&builder.open_terms);
	add_for_pmu(lookup, pmu, builder.encoding);
}

/** "uncore_imc" and "imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool pmu_matches(const char *pmu, const char *wanted)
{
	size_t prefix = strlen(UNCORE_PREFIX), length = strlen(wanted);
	if (!strncmp(pmu, UNCORE_PREFIX, prefix) && strncasecmp(wanted, UNCORE_PREFIX, prefix))
		pmu += prefix;
	if (strncasecmp(pmu, wanted, length))
		return false;
	const char *rest = pmu + length;
	return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

bool sysfs_find(struct lookup *lookup, const char *name)
{
	size_t pmu_length = strcspn(name, "/:");
	char mark = name[pmu_length];
	AUTO_FREE char *wanted = xmemdup(name, pmu_length);
	AUTO_FREE char *terms = xstrdup(mark ? name + pmu_length + 1 : name);
	char *closing = strchrnul(terms, '/');
	bool has_tail = *closing && closing[1];
	*closing = '\0';
	/* Two colons are libpfm4's. */
	if (!*terms || *terms == ':')
		return false;

	AUTO_STRINGS string_list pmus = list_folder(lookup->pmu_folder, "", "");
	array_for_each (pmu, &pmus) {
		AUTO_FREE char *named =
			mark ? NULL : read_entry(lookup->pmu_folder, *pmu, "events", name, "");
		if (named || (mark && pmu_matches(*pmu, wanted)))
			encode(lookup, *pmu, terms);
	}
	const char *nearest = nearest_in_list(wanted, &pmus);
	bool found = lookup->event->encodings.count;
	if (found && has_tail)
		lookup_fail(lookup, "only the modifiers u, k, h and p can follow the last slash");
	else if (!found && mark == '/' && nearest)
		lookup_fail(lookup, "there is no PMU '%s'; did you mean '%s'?", wanted, nearest);
	else if (!found && mark == '/')
		lookup_fail(lookup, "there is no PMU '%s'; see %s", wanted, lookup->pmu_folder);
	return found || lookup->error;
}

void sysfs_names(const char *pmu_folder, bool bare, string_list *names)
{
	AUTO_STRINGS string_list pmus = list_folder(pmu_folder, "", "");
	array_for_each (pmu, &pmus) {
		AUTO_STRINGS string_list events = list_folder(pmu_folder, *pmu, "events");
		array_for_each (event, &events)
			array_append(names,
				     bare ? xstrdup(*event) : xasprintf("%s/%s/", *pmu, *event));
	}
}
