#include "collectors/syscalls/names.h"

#include <sys/syscall.h>

#include "common/lazy_library.h"
#include "common/memory.h"
#include "common/nearest.h"

static const char *const names[] = {
#define CALL(name) #name,
#include "syscall_rows.inc"
#undef CALL
};

static const int numbers[] = {
#define CALL(name) __NR_##name,
#include "syscall_rows.inc"
#undef CALL
};

#if HAVE_LIBAUDIT
#include <libaudit.h>

static struct {
	LAZY_POINTER(audit_detect_machine);
	LAZY_POINTER(audit_name_to_syscall);
	LAZY_POINTER(audit_syscall_to_name);
} audit;

static const struct lazy_function functions[] = {
	LAZY_FUNCTION(audit, audit_detect_machine),
	LAZY_FUNCTION(audit, audit_name_to_syscall),
	LAZY_FUNCTION(audit, audit_syscall_to_name),
};

static struct lazy_library library = { .file = "libaudit.so.1",
				       .functions = functions,
				       .function_count = COUNT_OF(functions) };
#endif

char *syscall_name(long number)
{
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (numbers[i] == number)
			return xstrdup(names[i]);
	}
	const char *name = NULL;
#if HAVE_LIBAUDIT
	if (lazy_library_load(&library))
		name = audit.audit_syscall_to_name((int)number, audit.audit_detect_machine());
#endif
	return name ? xstrdup(name) : xasprintf("syscall_%ld", number);
}

int syscall_number(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (!strcmp(names[i], word))
			return numbers[i];
	}
	long number = NO_SYSCALL;
	if (*word && !word[strspn(word, "0123456789")])
		number = strtol(word, NULL, 10);
#if HAVE_LIBAUDIT
	else if (lazy_library_load(&library))
		number = audit.audit_name_to_syscall(word, audit.audit_detect_machine());
#endif
	return number >= 0 && number < SYSCALL_LIMIT ? (int)number : NO_SYSCALL;
}

const char *syscall_suggest(const char *word)
{
	return nearest_name(word, names, COUNT_OF(names));
}
