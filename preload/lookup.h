/*
 * Finds symbols in the loaded objects. dlsym would clear the program's dlerror, may allocate, and
 * does not see libraries opened with RTLD_LOCAL.
 */
#pragma once

#include <link.h>

#include "common/util.h"

struct object {
	const char *path;
	uintptr_t base;
	uintptr_t start, end; /**< Its segments lie between. */
	const ElfW(Dyn) * dynamic;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash;
	const Elf_Symndx *sysv_hash;
	const ElfW(Versym) * versions;
};

/** Calls @p visit for each object, in load order, until it returns true. @return Whether it did. */
bool objects_visit(bool (*visit)(const struct object *object, void *context), void *context);

static inline bool object_contains(const struct object *object, const void *address)
{
	return object->start <= (uintptr_t)address && (uintptr_t)address < object->end;
}

bool object_is_ours(const struct object *object);
bool object_find(const void *address, struct object *ret);
bool object_find_libc(struct object *ret);
/** The default version of a symbol that the object defines, or NULL. */
void *object_symbol(const struct object *object, const char *name);
