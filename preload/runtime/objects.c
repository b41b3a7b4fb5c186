#include "preload/runtime/objects.h"

#include <sys/auxv.h>

#include "preload/runtime/state.h"
#include "preload/runtime/str.h"

/** The loader has added the base to most such values, but not in read-only dynamic sections. */
static const void *relocated(const struct object *object, uintptr_t value)
{
	return (void *)(value < object->base ? value + object->base : value);
}

static void read_dynamic_section(struct object *object)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		const void *pointer = relocated(object, entry->d_un.d_ptr);
		if (entry->d_tag == DT_SYMTAB)
			object->symbols = pointer;
		else if (entry->d_tag == DT_STRTAB)
			object->strings = pointer;
		else if (entry->d_tag == DT_GNU_HASH)
			object->gnu_hash = pointer;
		else if (entry->d_tag == DT_HASH)
			object->sysv_hash = pointer;
		else if (entry->d_tag == DT_VERSYM)
			object->versions = pointer;
	}
}

struct iteration {
	object_visitor *visit;
	void *context;
	bool skips; /**< Until it has passed this library. */
};

static int visit_headers(struct dl_phdr_info *info, UNUSED size_t size, void *argument)
{
	struct iteration *iteration = argument;
	struct object object = { .path = info->dlpi_name, .base = info->dlpi_addr };
	object.start = UINTPTR_MAX;
	object.segments = info->dlpi_phdr;
	object.segment_count = info->dlpi_phnum;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = object.base + segment->p_vaddr;
		if (segment->p_type == PT_DYNAMIC)
			object.dynamic = (const void *)start;
		if (segment->p_type == PT_GNU_RELRO)
			object.read_only_end = start + segment->p_memsz;
		if (segment->p_type == PT_LOAD) {
			object.data_start = start;
			object.start = min_u64(object.start, start);
			object.end = max_u64(object.end, start + segment->p_memsz);
		}
	}
	if (iteration->skips) {
		iteration->skips = !object_is_ours(&object);
		return false;
	}
	read_dynamic_section(&object);
	return iteration->visit(&object, iteration->context);
}

OWN_CALLS bool objects_visit(object_visitor *visit, void *context)
{
	struct iteration iteration = { .visit = visit, .context = context };
	return dl_iterate_phdr(visit_headers, &iteration);
}

OWN_CALLS bool objects_visit_next(object_visitor *visit, void *context)
{
	struct iteration iteration = { .visit = visit, .context = context, .skips = true };
	return dl_iterate_phdr(visit_headers, &iteration);
}

/* Weak, so that the library needs libc alone. */
#pragma weak _r_debug

static const struct link_map *first_map(void)
{
	const struct r_debug *loader = &_r_debug;
	return loader ? loader->r_map : NULL;
}

static bool visit_maps(const struct link_map *map, object_visitor *visit, void *context)
{
	for (; map; map = map->l_next) {
		struct object object = { .path = map->l_name,
					 .base = map->l_addr,
					 .dynamic = map->l_ld };
		read_dynamic_section(&object);
		if (visit(&object, context))
			return true;
	}
	return false;
}

bool objects_visit_during_relocation(object_visitor *visit, void *context)
{
	return visit_maps(first_map(), visit, context);
}

bool objects_visit_new(object_visitor *visit, void *context)
{
	static const ElfW(Dyn) * last;
	static uint32_t unloads;
	/* The loader appends to its list. A new object may lie where an unloaded one was. */
	const ElfW(Dyn) *known = unloads == library.unloads ? last : NULL;
	unloads = library.unloads;
	const struct link_map *first = first_map();
	for (const struct link_map *map = first; map; map = map->l_next) {
		if (known && map->l_ld == known)
			first = map->l_next;
		last = map->l_ld;
	}
	return visit_maps(first, visit, context);
}

bool object_is_ours(const struct object *object)
{
	return object->dynamic == _DYNAMIC;
}

static bool keep_if_containing(const struct object *object, void *context)
{
	struct object *wanted = context;
	if (!object_contains(object, (const void *)wanted->start))
		return false;
	*wanted = *object;
	return true;
}

bool object_find(const void *address, struct object *ret)
{
	*ret = (struct object){ .start = (uintptr_t)address };
	return objects_visit(keep_if_containing, ret);
}

static bool keep_if_libc(const struct object *object, void *context)
{
	*(struct object *)context = *object;
	return object_symbol(object, "gnu_get_libc_version");
}

bool object_find_libc(struct object *ret)
{
	return objects_visit(keep_if_libc, ret);
}

static bool keep_if_named(const struct object *object, void *context)
{
	struct object *wanted = context;
	const char *soname = object_soname(object);
	if (!soname || !str_skip_prefix(soname, wanted->path))
		return false;
	*wanted = *object;
	return true;
}

bool object_find_by_soname(const char *prefix, struct object *ret)
{
	*ret = (struct object){ .path = prefix };
	return objects_visit(keep_if_named, ret);
}

void *libc_symbol(const char *name)
{
	struct object object;
	void *found = object_find_libc(&object) ? object_symbol(&object, name) : NULL;
	if (!found && object_find_by_soname("libpthread.so.0", &object))
		found = object_symbol(&object, name);
	return found;
}

static const ElfW(Sym) *
	symbol_if_named(const struct object *object, size_t index, const char *name)
{
	const ElfW(Sym) *symbol = &object->symbols[index];
	if (symbol->st_shndx == SHN_UNDEF || !str_equal(object->strings + symbol->st_name, name) ||
	    (object->versions && object->versions[index] & VERSION_HIDDEN))
		return NULL;
	return symbol;
}

static const ElfW(Sym) * search_gnu_hash(const struct object *object, const char *name)
{
	uint32_t hash = 5381;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (unsigned char)*letter;
	const uint32_t *table = object->gnu_hash;
	uint32_t bucket_count = table[0], first_symbol = table[1], bloom_words = table[2];
	const uint32_t *buckets = table + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof(*table));
	const uint32_t *chain = buckets + bucket_count;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t entry = chain[index - first_symbol];
		bool has_hash = (entry | 1) == (hash | 1), is_last = entry & 1;
		const ElfW(Sym) *found = has_hash ? symbol_if_named(object, index, name) : NULL;
		if (found || is_last)
			return found;
	}
	return NULL;
}

static const ElfW(Sym) * search_sysv_hash(const struct object *object, const char *name)
{
	uint32_t hash = 0;
	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
	}
	Elf_Symndx bucket_count = object->sysv_hash[0];
	const Elf_Symndx *buckets = object->sysv_hash + 2, *chain = buckets + bucket_count;
	const ElfW(Sym) *found = NULL;
	for (size_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found;
	     index = chain[index])
		found = symbol_if_named(object, index, name);
	return found;
}

const ElfW(Sym) * object_symbol_entry(const struct object *object, const char *name)
{
	if (object->gnu_hash)
		return search_gnu_hash(object, name);
	return object->sysv_hash ? search_sysv_hash(object, name) : NULL;
}

void *object_symbol(const struct object *object, const char *name)
{
	const ElfW(Sym) *symbol = object_symbol_entry(object, name);
	if (!symbol)
		return NULL;
	void *address = (void *)(object->base + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ARCH_CALL_IFUNC_RESOLVER(address);
	return address;
}

int object_protection(const struct object *object, const void *address)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		const ElfW(Phdr) *segment = &object->segments[i];
		uintptr_t offset = (uintptr_t)address - object->base - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
			return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			       (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return 0;
}

bool object_protect(const struct object *object, uintptr_t from, uintptr_t to, int extra_protection)
{
	int protection = object_protection(object, (const void *)from);
	from &= -getauxval(AT_PAGESZ);
	return protection & PROT_WRITE ||
	       !sys(mprotect, from, to - from, protection | extra_protection);
}

uintptr_t object_dynamic_value(const struct object *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

const void *object_dynamic_pointer(const struct object *object, ElfW(Sxword) tag)
{
	uintptr_t value = object_dynamic_value(object, tag);
	return value ? relocated(object, value) : NULL;
}

const char *object_soname(const struct object *object)
{
	uintptr_t offset = object_dynamic_value(object, DT_SONAME);
	return offset ? object->strings + offset : NULL;
}

const char *object_version_provider(const struct object *object,
				    bool (*is_wanted)(const char *version))
{
	const ElfW(Verneed) *file = object_dynamic_pointer(object, DT_VERNEED);
	for (size_t left = object_dynamic_value(object, DT_VERNEEDNUM); file && left; left--) {
		const ElfW(Vernaux) *version = (const void *)file + file->vn_aux;
		for (size_t i = 0; i < file->vn_cnt; i++) {
			if (is_wanted(object->strings + version->vna_name))
				return object->strings + file->vn_file;
			version = (const void *)version + version->vna_next;
		}
		file = (const void *)file + file->vn_next;
	}
	return NULL;
}
