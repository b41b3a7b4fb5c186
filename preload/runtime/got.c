#include "preload/runtime/got.h"

#include <sys/auxv.h>

#include "preload/runtime/util.h"

bool got_visit(const struct object *object, enum got_entries which, got_visitor *visit,
	       void *context)
{
	static const struct {
		ElfW(Sxword) address, size;
	} tables[] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	for (size_t table = 0; table < COUNT_OF(tables); table++) {
		const ElfW(Rela) *list = object_dynamic_pointer(object, tables[table].address);
		size_t count = object_dynamic_value(object, tables[table].size) / sizeof(*list);
		for (size_t i = 0; list && i < count; i++) {
			const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(list[i].r_info)];
			/* An import has no type if its library was not named to the linker. */
			int type = ELF64_ST_TYPE(symbol->st_info);
			if (!symbol->st_name || (type != STT_FUNC && type != STT_NOTYPE) ||
			    (which == GOT_IMPORTS && symbol->st_shndx != SHN_UNDEF))
				continue;
			void **entry = (void *)(object->base + list[i].r_offset);
			if (visit(object->strings + symbol->st_name, entry, context))
				return true;
		}
	}
	return false;
}

void got_replace(const struct object *object, void **entry, void *function)
{
	if (!object_set_writable(object, entry, entry + 1, true))
		return;
	*entry = function;
	object_set_writable(object, entry, entry + 1, false);
}

bool object_set_writable(const struct object *object, const void *from, const void *to,
			 bool writable)
{
	/* The loader has made only whole pages read-only. */
	uintptr_t page = getauxval(AT_PAGESZ), start = (uintptr_t)from & -page;
	uintptr_t end = min_u64(align_up((uintptr_t)to, page), object->read_only_end & -page);
	int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
	return start >= end || sys(mprotect, start, end - start, protection) == 0;
}
