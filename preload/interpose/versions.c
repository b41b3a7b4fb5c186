#include "preload/interpose/versions.h"

#include "preload/runtime/objects.h"

/* The linker gathers what ONLY_IN_VERSION defines between these two. */
extern const struct real_function *const first_wrapper[] __asm__("__start_versioned_wrappers");
extern const struct real_function *const wrappers_end[] __asm__("__stop_versioned_wrappers");

static size_t index_of(struct object ours, const struct real_function *wrapper)
{
	ours.versions = NULL; /* The search then takes hidden versions too. */
	const ElfW(Sym) *symbol = object_symbol_entry(&ours, wrapper->name);
	return symbol ? (size_t)(symbol - ours.symbols) : 0;
}

void versions_publish_wrappers(void)
{
	struct object ours;
	if (!object_find(first_wrapper, &ours))
		return;
	size_t wrappers = ((uintptr_t)wrappers_end - (uintptr_t)first_wrapper) / sizeof(void *);
	size_t count = 0;
	for (size_t i = 0; i < wrappers; i++)
		count = max_u64(count, index_of(ours, first_wrapper[i]) + 1);
	uintptr_t from = (uintptr_t)ours.versions, to = (uintptr_t)(ours.versions + count);
	if (!object_protect(&ours, from, to, PROT_WRITE))
		return;
	for (size_t i = 0; i < wrappers; i++) {
		if (first_wrapper[i]->address)
			((ElfW(Versym) *)ours.versions)[index_of(ours, first_wrapper[i])] &=
				VERSION_HIDDEN - 1;
	}
	object_protect(&ours, from, to, 0);
}
