/* What a loaded object takes from others, and how to change that. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/syscall.h"
#include "preload/lookup.h"

static uintptr_t dynamic_value(const struct object *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

static const void *dynamic_pointer(const struct object *object, ElfW(Sxword) tag)
{
	uintptr_t value = dynamic_value(object, tag);
	return value ? object_pointer(object, value) : NULL;
}

const char *object_soname(const struct object *object)
{
	uintptr_t offset = dynamic_value(object, DT_SONAME);
	return offset ? object->strings + offset : NULL;
}

const char *object_provider(const struct object *object, bool (*is_wanted)(const char *version))
{
	const ElfW(Verneed) *file = dynamic_pointer(object, DT_VERNEED);
	for (; file; file = file->vn_next ? (const void *)file + file->vn_next : NULL) {
		const ElfW(Vernaux) *version = (const void *)file + file->vn_aux;
		for (; version; version = version->vna_next
						  ? (const void *)version + version->vna_next
						  : NULL) {
			if (is_wanted(object->strings + version->vna_name))
				return object->strings + file->vn_file;
		}
	}
	return NULL;
}

static bool visit_functions(const struct object *object, bool only_imports,
			    bool (*visit)(const char *name, void **slot, void *context),
			    void *context)
{
	static const ElfW(Sxword)
		tables[][2] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	for (size_t table = 0; table < COUNT_OF(tables); table++) {
		const ElfW(Rela) *relocations = dynamic_pointer(object, tables[table][0]);
		size_t count = dynamic_value(object, tables[table][1]) / sizeof(*relocations);
		for (size_t i = 0; relocations && i < count; i++) {
			const ElfW(Sym) *symbol =
				&object->symbols[ELF64_R_SYM(relocations[i].r_info)];
			void **slot = (void *)(object->base + relocations[i].r_offset);
			if ((!only_imports || symbol->st_shndx == SHN_UNDEF) &&
			    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
			    visit(object->strings + symbol->st_name, slot, context))
				return true;
		}
	}
	return false;
}

bool object_visit_imports(const struct object *object,
			  bool (*visit)(const char *name, void **slot, void *context),
			  void *context)
{
	return visit_functions(object, true, visit, context);
}

bool object_visit_slots(const struct object *object,
			bool (*visit)(const char *name, void **slot, void *context), void *context)
{
	return visit_functions(object, false, visit, context);
}

bool object_set_writable(const struct object *object, const void *from, const void *to,
			 bool writable)
{
	/* The loader has made only whole pages read-only. */
	uintptr_t page = getauxval(AT_PAGESZ), start = (uintptr_t)from & -page;
	uintptr_t end = min_u64(align_up((uintptr_t)to, page), object->read_only_end & -page);
	return start >= end ||
	       sys(mprotect, start, end - start, PROT_READ | (writable ? PROT_WRITE : 0)) >= 0;
}
