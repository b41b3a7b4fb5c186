/*
 * Finds symbols in the loaded objects. dlsym would clear the program's dlerror, may allocate, and
 * does not see libraries opened with RTLD_LOCAL.
 */
#pragma once

#include <link.h>

#include "base/util.h"

/** Marks a symbol's version as not the default one. */
#define VERSION_HIDDEN 0x8000

struct object {
	const char *path;
	uintptr_t base;
	uintptr_t start, end;	 /**< Its segments lie between. */
	uintptr_t data_start;	 /**< Of its last segment. */
	uintptr_t read_only_end; /**< Of the part of that which is protected after loading. */
	const ElfW(Phdr) * segments;
	size_t segment_count;
	const ElfW(Dyn) * dynamic;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash;
	const Elf_Symndx *sysv_hash;
	const ElfW(Versym) * versions;
};

/** @return Whether to stop. */
typedef bool object_visitor(const struct object *object, void *context);

/** Visits the objects in load order. @return Whether the visitor has stopped it. */
bool objects_visit(object_visitor *visit, void *context);
/** The same for those that follow this library, as RTLD_NEXT would search them. */
bool objects_visit_next(object_visitor *visit, void *context);
/**
 * Visits all objects while the loader relocates this library. It avoids dl_iterate_phdr, which a
 * sanitizer that is not yet relocated may define, and so does not know the segments.
 */
bool objects_visit_during_relocation(object_visitor *visit, void *context);

/** The same for those loaded since the last call. It needs the loader's lock, as in a constructor.
 */
bool objects_visit_new(object_visitor *visit, void *context);

static inline bool object_contains(const struct object *object, const void *address)
{
	return object->start <= (uintptr_t)address && (uintptr_t)address < object->end;
}

bool object_is_ours(const struct object *object);
bool object_find(const void *address, struct object *ret);
bool object_find_libc(struct object *ret);
bool object_find_by_soname(const char *prefix, struct object *ret);
/** The default version of a symbol that the object defines, or NULL. */
void *object_symbol(const struct object *object, const char *name);

/** glibc's own definition, which before 2.34 may be in libpthread; or NULL. */
void *libc_symbol(const char *name);

/** Its entry in the table of symbols. */
const ElfW(Sym) * object_symbol_entry(const struct object *object, const char *name);
/** The protection with which the segment at an address was mapped, or 0. */
int object_protection(const struct object *object, const void *address);
/** Gives a part of one segment the protection that it was mapped with, and @p extra_protection. */
bool object_protect(const struct object *object, uintptr_t from, uintptr_t to,
		    int extra_protection);

/* An entry of the dynamic section, or 0. */
uintptr_t object_dynamic_value(const struct object *object, ElfW(Sxword) tag);
const void *object_dynamic_pointer(const struct object *object, ElfW(Sxword) tag);

/** May be NULL. */
const char *object_soname(const struct object *object);
/** The library that the object was linked against for a symbol version, or NULL. */
const char *object_version_provider(const struct object *object,
				    bool (*is_wanted)(const char *version));
