#include "preload/lookup.h"

#include "preload/real.h"
#include "preload/text.h"

#define VERSION_HIDDEN 0x8000

static void read_dynamic_section(struct object *object)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		const void *pointer = object_pointer(object, entry->d_un.d_ptr);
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

struct visitor {
	bool (*visit)(const struct object *object, void *context);
	void *context;
};

static int visit_headers(struct dl_phdr_info *info, size_t size, void *argument)
{
	(void)size;
	struct object object = { info->dlpi_name, info->dlpi_addr, .start = UINTPTR_MAX };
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
	read_dynamic_section(&object);
	const struct visitor *visitor = argument;
	return visitor->visit(&object, visitor->context);
}

OWN_CALLS bool objects_visit(bool (*visit)(const struct object *object, void *context),
			     void *context)
{
	return dl_iterate_phdr(visit_headers, &(struct visitor){ visit, context });
}

/* Weak, so that the library needs libc alone. */
#pragma weak _r_debug

bool objects_visit_early(bool (*visit)(const struct object *object, void *context), void *context)
{
	const struct r_debug *loader = &_r_debug;
	for (const struct link_map *map = loader ? loader->r_map : NULL; map; map = map->l_next) {
		struct object object = { map->l_name, map->l_addr, .dynamic = map->l_ld };
		read_dynamic_section(&object);
		if (visit(&object, context))
			return true;
	}
	return false;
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

static void *symbol_if_named(const struct object *object, size_t index, const char *name)
{
	const ElfW(Sym) *symbol = &object->symbols[index];
	if (symbol->st_shndx == SHN_UNDEF || !text_equal(object->strings + symbol->st_name, name) ||
	    (object->versions && object->versions[index] & VERSION_HIDDEN))
		return NULL;
	void *address = (void *)(object->base + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(void))address)();
	return address;
}

static void *search_gnu_hash(const struct object *object, const char *name)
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
		void *found =
			(entry | 1) == (hash | 1) ? symbol_if_named(object, index, name) : NULL;
		if (found || entry & 1)
			return found;
	}
	return NULL;
}

static void *search_sysv_hash(const struct object *object, const char *name)
{
	uint32_t hash = 0;
	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
	}
	Elf_Symndx bucket_count = object->sysv_hash[0];
	const Elf_Symndx *buckets = object->sysv_hash + 2, *chain = buckets + bucket_count;
	void *found = NULL;
	for (size_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found;
	     index = chain[index])
		found = symbol_if_named(object, index, name);
	return found;
}

void *object_symbol(const struct object *object, const char *name)
{
	if (object->gnu_hash)
		return search_gnu_hash(object, name);
	return object->sysv_hash ? search_sysv_hash(object, name) : NULL;
}
