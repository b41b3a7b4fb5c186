#include "report/analysis/core/wait_reasons.h"

#include "report/analysis/core/scopes.h"
#include "report/analysis/core/short_names.h"

const char *wait_reason_name(enum wait_reason reason)
{
	static const char *const names[WAIT_REASONS] = {
		[REASON_UNKNOWN] = "unknown",
		[REASON_LOCK] = "lock",
		[REASON_CONDITION] = "condition",
		[REASON_SEMAPHORE] = "condition",
		[REASON_BARRIER] = "barrier",
		[REASON_JOIN] = "join",
		[REASON_SLEEP] = "sleep",
		[REASON_CHILD] = "child",
		[REASON_FILE] = "file",
		[REASON_PAGE_FAULT] = "file",
		[REASON_NETWORK] = "network",
		[REASON_PIPE] = "pipe",
		[REASON_OTHER] = "other",
		[REASON_OPENMP] = "openmp",
		[REASON_MPI] = "mpi",
		[REASON_ACCELERATOR] = "accelerator",
		[REASON_TRACER] = "tracer",
	};
	return names[reason];
}

/** @param rest_ret What follows the kind in the region's name. @return WAIT_KIND_COUNT for none. */
static enum wait_kind wait_kind_at(const struct run *run, uint32_t blocked, const char **rest_ret)
{
	uint32_t parent = parent_context(run, blocked);
	const char *name = parent == NONE ? "" : name_of(run, parent);
	enum wait_kind kind = *name == '<' ? 0 : WAIT_KIND_COUNT;
	while (kind < WAIT_KIND_COUNT && !starts_with(name + 1, wait_kind_text(kind)))
		kind++;
	*rest_ret = kind < WAIT_KIND_COUNT ? name + 1 + strlen(wait_kind_text(kind)) : "";
	return kind;
}

bool is_timed_wait(const struct run *run, uint32_t blocked)
{
	const char *rest;
	return wait_kind_at(run, blocked, &rest) == WAIT_TIMED_FUTEX;
}

char *awaited_variable(const struct run *run, uint32_t blocked)
{
	const char *rest;
	wait_kind_at(run, blocked, &rest);
	return *rest == ' ' && rest[1] ? xmemdup(rest + 1, strlen(rest) - strlen(" >")) : NULL;
}

static bool is_in_c_library(const struct run *run, uint32_t context)
{
	static const char *const libraries[] = { "libc.so*", "libc-*", "libpthread*" };
	return context != NONE &&
	       matches_any(binary_at(run, context), libraries, COUNT_OF(libraries));
}

/** The innermost context on a path that is a frame of the program or a recorded call. */
static uint32_t innermost_frame(const struct run *run, uint32_t context)
{
	while (context != NONE && (run->trace->regions.items[region_of(run, context)].role ==
					   OTF2_REGION_ROLE_ARTIFICIAL ||
				   !strcmp(binary_at(run, context), "[kernel]")))
		context = parent_context(run, context);
	return context;
}

/** Whether one of the C library's innermost frames has such a name. */
static bool has_library_frame(const struct run *run, uint32_t context, const char *const *patterns,
			      size_t count)
{
	for (context = innermost_frame(run, context); is_in_c_library(run, context);
	     context = parent_context(run, context))
		if (matches_any(name_of(run, context), patterns, count))
			return true;
	return false;
}

#define HAS_LIBRARY_FRAME(run, context, ...)                                                       \
	has_library_frame(run, context, (const char *const[]){ __VA_ARGS__ },                      \
			  COUNT_OF(((const char *const[]){ __VA_ARGS__ })))

bool is_in_lock_function(const struct run *run, uint32_t context)
{
	return HAS_LIBRARY_FRAME(run, context, "*pthread_mutex_*lock*", "*pthread_rwlock_*lock*",
				 "*lll_lock_wa*", "*lll_unlock_wake*");
}

/** Some of glibc's functions leave only the frame of an inner one. */
static const char *public_name(const char *name)
{
	if (strstr(name, "sem_wait"))
		return "sem_wait";
	return strstr(name, "pthread_clockjoin_ex") ? "pthread_join" : name;
}

const char *library_call_at(const struct run *run, uint32_t context)
{
	context = innermost_frame(run, context);
	if (context != NONE && waits_for_device(kind_of(run, context)))
		return name_of(run, context);
	const char *name = "";
	for (; is_in_c_library(run, context); context = parent_context(run, context))
		name = starts_with(name_of(run, context), binary_at(run, context))
			       ? ""
			       : name_of(run, context);
	return public_name(name);
}

static enum wait_reason reason_of_futex(const struct run *run, uint32_t blocked)
{
	if (is_in_lock_function(run, blocked))
		return REASON_LOCK;
	if (HAS_LIBRARY_FRAME(run, blocked, "*pthread_barrier_wait*"))
		return REASON_BARRIER;
	if (HAS_LIBRARY_FRAME(run, blocked, "*pthread_*join*"))
		return REASON_JOIN;
	/* sem_wait jumps to a function that has no name without glibc's debug information. */
	bool is_nameless = is_in_c_library(run, innermost_frame(run, blocked)) &&
			   !*library_call_at(run, blocked);
	return is_nameless || HAS_LIBRARY_FRAME(run, blocked, "*sem_*wait*") ? REASON_SEMAPHORE
									     : REASON_CONDITION;
}

static enum wait_reason reason_of_kind(const struct run *run, uint32_t blocked, enum wait_kind kind)
{
	static const uint8_t reasons[WAIT_KIND_COUNT] = {
		[WAIT_OTHER] = REASON_OTHER, [WAIT_JOIN] = REASON_JOIN,
		[WAIT_SLEEP] = REASON_SLEEP, [WAIT_CHILD] = REASON_CHILD,
		[WAIT_FILE] = REASON_FILE,   [WAIT_NETWORK] = REASON_NETWORK,
		[WAIT_PIPE] = REASON_PIPE,   [WAIT_PAGE_FAULT] = REASON_PAGE_FAULT,
	};
	return kind == WAIT_FUTEX || kind == WAIT_TIMED_FUTEX ? reason_of_futex(run, blocked)
							      : reasons[kind];
}

static enum wait_reason reason_of_seen(struct run *run, uint32_t blocked)
{
	array_cover(&run->wait_reasons, blocked);
	uint8_t *known = &run->wait_reasons.items[blocked];
	if (!*known) {
		const char *rest;
		enum wait_kind kind = wait_kind_at(run, blocked, &rest);
		*known = (uint8_t)(1 + (kind == WAIT_KIND_COUNT
						? REASON_UNKNOWN
						: reason_of_kind(run, blocked, kind)));
	}
	return *known - 1U;
}

enum wait_reason wait_reason_at(struct run *run, uint32_t blocked, uint32_t file)
{
	if (is_in_mpi(run, blocked))
		return REASON_MPI;
	enum wait_reason seen = reason_of_seen(run, blocked);
	uint32_t parent = parent_context(run, blocked), scope = scope_at(run, blocked);
	if (seen != REASON_UNKNOWN || scope == NONE)
		return seen;
	if (kind_of(run, parent) == REGION_TRACER)
		return REASON_TRACER;
	if (kind_of(run, scope) == REGION_DEVICE_CALL)
		return REASON_ACCELERATOR;
	if (kind_of(run, scope) == REGION_IO_CALL)
		return reason_of_kind(
			run, blocked,
			file == NONE ? WAIT_OTHER
				     : wait_kind_of_file(run->trace->files.items[file].path));
	return waits_at(run, blocked, false) ? REASON_OPENMP : REASON_UNKNOWN;
}
