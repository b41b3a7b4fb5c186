#include "collectors/syscalls/names.h"

#include <sys/syscall.h>

#include "base/lazy_library.h"
#include "base/memory.h"
#include "base/nearest.h"

#define CALL(name, number) #name,
static const char *const native_names[] = {
#include "syscall_rows.inc"
};
static const char *const compat_names[] = {
#include "syscall_rows_32.inc"
};
#undef CALL

#define CALL(name, number) number,
static const int native_numbers[] = {
#include "syscall_rows.inc"
};
static const int compat_numbers[] = {
#include "syscall_rows_32.inc"
};
#undef CALL

static const struct syscall_table {
	const char *const *names;
	const int *numbers;
	size_t count;
} tables[ABI_COUNT] = {
	[ABI_NATIVE] = { native_names, native_numbers, COUNT_OF(native_names) },
	[ABI_COMPAT] = { compat_names, compat_numbers, COUNT_OF(compat_names) },
};

#if HAVE_LIBAUDIT
#include <libaudit.h>

LAZY_LIBRARY(audit, "libaudit.so.1", audit_detect_machine, audit_name_to_syscall,
	     audit_syscall_to_name);

static int audit_machine(enum syscall_abi abi)
{
	return abi == ABI_COMPAT ? MACH_X86 : audit.audit_detect_machine();
}
#endif

char *syscall_name(enum syscall_abi abi, int number)
{
	const struct syscall_table *table = &tables[abi];
	for (size_t i = 0; i < table->count; i++) {
		if (table->numbers[i] == number)
			return xstrdup(table->names[i]);
	}
	const char *name = NULL;
#if HAVE_LIBAUDIT
	if (lazy_library_load(&audit_library))
		name = audit.audit_syscall_to_name(number, audit_machine(abi));
#endif
	if (name)
		return xstrdup(name);
	return xasprintf("syscall%s_%d", abi == ABI_COMPAT ? "32" : "", number);
}

int syscall_number(enum syscall_abi abi, const char *name)
{
	const struct syscall_table *table = &tables[abi];
	for (size_t i = 0; i < table->count; i++) {
		if (!strcmp(table->names[i], name))
			return table->numbers[i];
	}
	int number = NO_SYSCALL;
#if HAVE_LIBAUDIT
	if (lazy_library_load(&audit_library))
		number = audit.audit_name_to_syscall(name, audit_machine(abi));
#endif
	return number >= 0 && number < SYSCALL_LIMIT ? number : NO_SYSCALL;
}

const char *syscall_suggest(const char *word)
{
	return nearest_name(word, native_names, COUNT_OF(native_names));
}
