/*
 * Finds symbols in the loaded objects. dlsym would clear the program's dlerror, may allocate, and
 * does not see libraries opened with RTLD_LOCAL.
 */
#pragma once

#include <link.h>

#include "base/util.h"

struct object {
	const char *path;
	uintptr_t base;
	uintptr_t start, end;	 /**< Its segments lie between. */
	uintptr_t data_start;	 /**< Of its last segment. */
	uintptr_t read_only_end; /**< Of the part of that which is protected after loading. */
	const ElfW(Dyn) * dynamic;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash;
	const Elf_Symndx *sysv_hash;
	const ElfW(Versym) * versions;
};

/** Calls @p visit for each object, in load order, until it returns true. @return Whether it did. */
bool objects_visit(bool (*visit)(const struct object *object, void *context), void *context);

/**
 * The same while the loader relocates this library. It does not use dl_iterate_phdr, which a
 * sanitizer that is not yet relocated may define, and so does not know the segments.
 */
bool objects_visit_early(bool (*visit)(const struct object *object, void *context), void *context);

static inline bool object_contains(const struct object *object, const void *address)
{
	return object->start <= (uintptr_t)address && (uintptr_t)address < object->end;
}

bool object_is_ours(const struct object *object);
bool object_find(const void *address, struct object *ret);
bool object_find_libc(struct object *ret);
/** The default version of a symbol that the object defines, or NULL. */
void *object_symbol(const struct object *object, const char *name);

/** The loader has added the base to most such values, but not in read-only dynamic sections. */
static inline const void *object_pointer(const struct object *object, uintptr_t dynamic_value)
{
	return (void *)(dynamic_value < object->base ? dynamic_value + object->base
						     : dynamic_value);
}

/** May be NULL. */
const char *object_soname(const struct object *object);
/** The library that the object was linked against for a symbol version, or NULL. */
const char *object_provider(const struct object *object, bool (*is_wanted)(const char *version));
/**
 * Calls @p visit for each imported function until it returns true. The slot of one that is not
 * bound yet points into the object itself.
 */
bool object_visit_imports(const struct object *object,
			  bool (*visit)(const char *name, void **slot, void *context),
			  void *context);

/** The same, with the object's own functions that another may hide. */
bool object_visit_slots(const struct object *object,
			bool (*visit)(const char *name, void **slot, void *context), void *context);

/**
 * Opens the relocated data from @p from up to @p to for writing, or closes it again. Pages that the
 * loader has left writable stay so.
 */
bool object_set_writable(const struct object *object, const void *from, const void *to,
			 bool writable);
