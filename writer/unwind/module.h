/* The modules of one unwinder, and the rules learnt from them. */
#pragma once

#include "base/string_set.h"
#include "writer/unwind/kept_file.h"
#include "writer/unwind/rule.h"
#include "writer/unwind/unwind.h"

struct loaded_module;

/** All zeros is the empty set. */
struct module_set {
	ARRAY(struct loaded_module *) modules;
	struct string_set paths;
	struct hash_map by_identity;
	struct module *anonymous, *vdso;
	struct kept_total kept;
};

struct module *module_set_get(struct module_set *set, int pid, const struct mapping *mapping);
void module_set_release_displaced(struct module_set *set);
void module_set_free(struct module_set *set);

/** @param after_call Whether @p offset is the last byte of a call rather than an instruction. */
struct rule module_find_rule(struct module *module, uint64_t offset, bool after_call);
