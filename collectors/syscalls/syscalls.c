/* -s: system calls, from the two tracepoints that all of them pass. */
#include <ctype.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/lazy_library.h"
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/syscalls/options.h"
#include "collectors/tracefs/buffers.h"

/* System calls' names: those of the kernel's headers, and from libaudit any that are newer. */

/** Every processor's numbers lie below this. */
#define SYSCALL_LIMIT 4096
#define NO_SYSCALL (-1)

/** A 32-bit program has numbers of its own. */
enum syscall_abi {
	ABI_NATIVE,
	ABI_COMPAT,
	ABI_COUNT,
};

#define CALL(name, number) { #name, number },
static const struct keyword *const tables[ABI_COUNT] = {
	[ABI_NATIVE] =
		(const struct keyword[]){
#include "syscall_rows.inc"
			{ 0 } },
	[ABI_COMPAT] =
		(const struct keyword[]){
#include "syscall_rows_32.inc"
			{ 0 } },
};

#if HAVE_LIBAUDIT
#include <libaudit.h>

LAZY_LIBRARY(audit, "libaudit.so.1", audit_detect_machine, audit_name_to_syscall,
	     audit_syscall_to_name);

static int audit_machine(enum syscall_abi abi)
{
	int native = audit.audit_detect_machine();
	if (abi != ABI_COMPAT)
		return native;
	return native == MACH_AARCH64 ? MACH_ARM : MACH_X86;
}
#endif

/** "syscall_N" or "syscall32_N" for an unknown one. The caller frees it. */
static char *syscall_name(enum syscall_abi abi, int number)
{
	const char *name = keyword_name(tables[abi], number);
#if HAVE_LIBAUDIT
	if (!name && lazy_library_load(&audit_library))
		name = audit.audit_syscall_to_name(number, audit_machine(abi));
#endif
	if (name)
		return xstrdup(name);
	return xasprintf("syscall%s_%d", abi == ABI_COMPAT ? "32" : "", number);
}

/** @param name In lower case. @return NO_SYSCALL if there is none. */
static int syscall_number(enum syscall_abi abi, const char *name)
{
	const struct keyword *known = keyword_find(tables[abi], name);
	if (known)
		return known->value;
	int number = NO_SYSCALL;
#if HAVE_LIBAUDIT
	if (lazy_library_load(&audit_library))
		number = audit.audit_name_to_syscall(name, audit_machine(abi));
#endif
	return number >= 0 && number < SYSCALL_LIMIT ? number : NO_SYSCALL;
}

#define MAX_ERRNO 4095
/* ERESTARTSYS to ERESTART_RESTARTBLOCK, which the kernel turns into EINTR or a new call. */
#define FIRST_RESTART 512
#define LAST_RESTART 516

enum {
	ENTER,
	EXIT,
	SIDES
};

struct syscalls {
	const struct collector_context *context;
	int own_pid;
	struct trace_format formats[SIDES];
	const struct trace_field *numbers[SIDES], *result;
	struct trace_buffers *buffers;
	bool wants_all, is_chosen[ABI_COUNT][SYSCALL_LIMIT];
	bool wants_sigreturn;
	uint32_t calls[ABI_COUNT][SYSCALL_LIMIT]; /**< The sink's ids; 0 before the first use. */
};

/** @return Whether any kind of program has that call. */
static bool choose_name(struct syscalls *syscalls, const char *name)
{
	bool is_known = false;
	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++) {
		int number = syscall_number(abi, name);
		if (number == NO_SYSCALL)
			continue;
		syscalls->is_chosen[abi][number] = true;
		is_known = true;
	}
	syscalls->wants_sigreturn |= !strcmp(name, "rt_sigreturn") || !strcmp(name, "sigreturn");
	return is_known;
}

/** A number is that of a 64-bit program, and stands for the call's name. */
static bool choose_number(struct syscalls *syscalls, const char *digits)
{
	long number = strtol(digits, NULL, 10);
	if (number >= SYSCALL_LIMIT)
		return false;
	syscalls->is_chosen[ABI_NATIVE][number] = true;
	AUTO_FREE char *name = syscall_name(ABI_NATIVE, (int)number);
	choose_name(syscalls, name);
	return true;
}

static char *choose(struct syscalls *syscalls, const char *given)
{
	AUTO_FREE char *word = xstrdup(given);
	for (char *letter = word; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (!strcmp(word, "all")) {
		syscalls->wants_all = true;
		return NULL;
	}
	bool is_number = !word[strspn(word, "0123456789")];
	if (is_number ? choose_number(syscalls, word) : choose_name(syscalls, word))
		return NULL;
	const char *near = nearest_keyword(word, tables[ABI_NATIVE]);
	if (near)
		return xasprintf("there is no '%s'; did you mean '%s'?", word, near);
	return xasprintf("there is no '%s'; give a name from man syscalls, a number below %d, "
			 "or all",
			 word, SYSCALL_LIMIT);
}

/** The kernel's filter sees only the number, so take_record() drops the other ABI's calls. */
static char *write_filter(const struct syscalls *syscalls)
{
	char *filter = NULL;
	/* A return from a signal replaces all registers, so it ends without its number. */
	if (syscalls->wants_all || syscalls->wants_sigreturn)
		filter = xstrdup(syscalls->wants_all ? "id>=-1" : "id==-1");
	for (int number = 0; !syscalls->wants_all && number < SYSCALL_LIMIT; number++) {
		if (!syscalls->is_chosen[ABI_NATIVE][number] &&
		    !syscalls->is_chosen[ABI_COMPAT][number])
			continue;
		AUTO_FREE char *term = xasprintf("id==%d", number);
		append_text(&filter, "||", term);
	}
	if (!run_options.all_cpus)
		return filter;
	/* By name, which covers all threads of the writer, and any other writer on the node. */
	char own_name[TASK_NAME_SIZE] = "";
	prctl(PR_GET_NAME, own_name);
	AUTO_FREE char *choice = filter;
	return xasprintf("(%s)&&comm!=\"%s\"", choice, own_name);
}

static char *start(struct syscalls *syscalls)
{
	static const char *const names[] = { "raw_syscalls:sys_enter", "raw_syscalls:sys_exit" };
	char *reason = tracefs_load();
	uint16_t ids[SIDES];
	for (size_t side = 0; !reason && side < SIDES; side++) {
		reason = trace_format_init(&syscalls->formats[side], names[side]);
		syscalls->numbers[side] = trace_format_field(&syscalls->formats[side], "id");
		ids[side] = syscalls->formats[side].id;
	}
	if (reason)
		return reason;
	syscalls->result = trace_format_field(&syscalls->formats[EXIT], "ret");
	AUTO_FREE char *filter = write_filter(syscalls);
	struct trace_request request = {
		.ids = ids,
		.id_count = SIDES,
		.scope = TRACE_AS_CHOSEN,
		.filter = filter,
		.wants_abi = true,
		.loss = "starts and ends of system calls did not fit their buffer; raise -m, or "
			"choose fewer with --syscall"
	};
	return trace_buffers_create(syscalls->context, &request, &syscalls->buffers);
}

static void close_syscalls(void *state)
{
	struct syscalls *syscalls = state;
	trace_buffers_destroy(syscalls->buffers);
	for (size_t side = 0; side < SIDES; side++)
		trace_format_deinit(&syscalls->formats[side]);
}

static bool open_syscalls(void *state, const struct collector_context *context)
{
	struct syscalls *syscalls = state;
	syscalls->context = context;
	syscalls->own_pid = getpid();
	AUTO_FREE char *reason = NULL;
	for (size_t i = 0; !reason && i < chosen_syscalls.count; i++)
		reason = choose(syscalls, chosen_syscalls.items[i]);
	if (!reason)
		reason = start(syscalls);
	if (reason)
		log_error("cannot record system calls: %s", reason);
	return !reason;
}

static uint32_t call_numbered(struct syscalls *syscalls, enum syscall_abi abi, size_t number)
{
	uint32_t *call = &syscalls->calls[abi][number];
	if (*call)
		return *call;
	AUTO_FREE char *name = syscall_name(abi, (int)number);
	/* One name is one region, whichever kind of program calls it. */
	int native = abi == ABI_COMPAT ? syscall_number(ABI_NATIVE, name) : NO_SYSCALL;
	uint32_t *shared = native == NO_SYSCALL ? call : &syscalls->calls[ABI_NATIVE][native];
	if (!*shared)
		*shared = sink_syscall_name(syscalls->context->sink, name);
	*call = *shared;
	return *call;
}

static int error_of(uint64_t result)
{
	int error = -result <= MAX_ERRNO ? (int)-result : 0;
	return error >= FIRST_RESTART && error <= LAST_RESTART ? EINTR : error;
}

static void take_record(void *state, const struct trace_record *record)
{
	struct syscalls *syscalls = state;
	size_t side = record->id == syscalls->formats[ENTER].id ? ENTER : EXIT;
	uint64_t number = trace_record_integer(record, syscalls->numbers[side]);
	if (record->pid == syscalls->own_pid || (side == ENTER && number >= SYSCALL_LIMIT))
		return;
	enum syscall_abi abi = record->is_32_bit ? ABI_COMPAT : ABI_NATIVE;
	if (number < SYSCALL_LIMIT && !syscalls->wants_all && !syscalls->is_chosen[abi][number])
		return;
	struct syscall_event event = {
		.time = record->time, .pid = record->pid, .tid = record->tid, .cpu = record->cpu
	};
	if (side == ENTER)
		event.call = call_numbered(syscalls, abi, number);
	else if (number < SYSCALL_LIMIT)
		event.error = error_of(trace_record_integer(record, syscalls->result));
	sink_syscall(syscalls->context->sink, &event);
}

static uint64_t read_syscalls(void *state, uint64_t now, bool is_last)
{
	(void)now;
	struct syscalls *syscalls = state;
	trace_buffers_read(syscalls->buffers, is_last, take_record, syscalls);
	return COLLECTOR_NEVER_DUE;
}

static void check(check_printer *print)
{
	trace_check(print, "system calls (-s)", "raw_syscalls:sys_enter", false);
}

static bool is_wanted(void)
{
	return chosen_syscalls.count;
}

const struct collector syscalls_collector = {
	.name = "system calls",
	.state_size = sizeof(struct syscalls),
	.is_wanted = is_wanted,
	.open = open_syscalls,
	.read = read_syscalls,
	.close = close_syscalls,
	.check = check,
	.has_inputs = true,
	.is_merged = true,
};
