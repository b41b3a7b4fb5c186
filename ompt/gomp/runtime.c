#include "ompt/gomp/runtime.h"

#include <dlfcn.h>

#include "preload/runtime/call_path.h"
#include "preload/runtime/got.h"
#include "preload/runtime/str.h"

#define MAX_RUNTIMES 32

extern const struct gomp_function gomp_functions_end[] __asm__("__stop_gomp_functions")
	__attribute__((visibility("hidden")));

struct runtime gomp_runtimes[MAX_RUNTIMES];
_Atomic uint64_t gomp_callers[CALLER_CACHE_SIZE];
THREAD_LOCAL const struct runtime *gomp_team_runtime;

static bool is_runtime(const struct object *object)
{
	return object_symbol(object, "omp_get_thread_num") && object_symbol(object, "GOMP_barrier");
}

static bool is_gomp_name(const char *name)
{
	return str_skip_prefix(name, "GOMP_") || str_skip_prefix(name, "OMP_") ||
	       str_skip_prefix(name, "omp_");
}

static bool is_kmpc_name(const char *name)
{
	return str_skip_prefix(name, "__kmpc_") || str_equal(name, LLVM_VERSION);
}

static const struct interface_names {
	bool (*includes)(const char *symbol_or_version);
	const char *unwrapped_function; /**< One that every runtime with the interface has. */
} interfaces[] = {
	[INTERFACE_GOMP] = { is_gomp_name, "omp_get_thread_num" },
	[INTERFACE_KMPC] = { is_kmpc_name, "__kmpc_global_thread_num" },
};

struct candidates {
	const struct interface_names *names;
	size_t count;
	const char *wanted_name;
	struct object first, named, bound;
};

static bool add_candidate(const struct object *object, void *context)
{
	struct candidates *candidates = context;
	if (!is_runtime(object) || !object_symbol(object, candidates->names->unwrapped_function))
		return false;
	if (!candidates->count)
		candidates->first = *object;
	candidates->count++;
	const char *name = object_soname(object);
	if (name && candidates->wanted_name && str_equal(name, candidates->wanted_name))
		candidates->named = *object;
	return false;
}

static bool is_bound_to_runtime(const char *name, void **entry, void *context)
{
	struct candidates *candidates = context;
	struct object *bound = &candidates->bound;
	return candidates->names->includes(name) && object_find(*entry, bound) && is_runtime(bound);
}

/** Where glibc keeps the calling thread's dlerror, found by its distance from errno; or NULL. */
static void **dlerror_state(void)
{
	struct object libc;
	if (!object_find_libc(&libc))
		return NULL;
	const char *state = object_symbol(&libc, "__libc_dlerror_result");
	const char *error_number = object_symbol(&libc, "errno");
	if (!state || !error_number)
		return NULL;
	return (void **)((uintptr_t)&errno + (uintptr_t)(state - error_number));
}

/** Like dlsym, which would clear the program's dlerror and free its text. */
static void *ask_loader(const char *name)
{
	void *unknown = NULL, **state = dlerror_state();
	if (!state)
		state = &unknown;
	KEEP_ERRNO;
	void *saved_state = *state;
	*state = NULL;
	void *address = dlsym(RTLD_NEXT, name);
	/* The first call returns our own error, and the second frees it. */
	while (dlerror())
		;
	*state = saved_state;
	return address;
}

/** Of several, the one that the loader has chosen for the caller's other calls, or would choose. */
static struct object choose_among_runtimes(const struct object *caller,
					   struct candidates *candidates)
{
	if (got_visit(caller, GOT_IMPORTS, is_bound_to_runtime, candidates))
		return candidates->bound;
	/* Only the loader knows which libraries are global. */
	void *global = ask_loader(candidates->names->unwrapped_function);
	struct object chosen;
	if (global && object_find(global, &chosen) && is_runtime(&chosen))
		return chosen;
	return candidates->named.start ? candidates->named : candidates->first;
}

struct binding {
	struct runtime *runtime;
	bool any_runtime;
	void *found[MAX_GOMP_FUNCTIONS];
};

/** Other preloaded tools come before the runtime, as they would without us. */
static bool bind_functions(const struct object *object, void *context)
{
	struct binding *binding = context;
	bool is_chosen = object->start == binding->runtime->start;
	if (!binding->any_runtime && !is_chosen && is_runtime(object))
		return false;
	for (size_t i = 0; gomp_functions + i < gomp_functions_end; i++) {
		if (!binding->found[i])
			binding->found[i] = object_symbol(object, gomp_functions[i].name);
	}
	return is_chosen && !binding->any_runtime;
}

/** Threads that do this at the same time write the same values. */
static void bind_runtime(struct runtime *runtime, const struct object *object)
{
	struct binding binding = { .runtime = runtime };
	objects_visit_next(bind_functions, &binding);
	/* What the runtime lacks, the loader would take from the next one. */
	binding.any_runtime = true;
	objects_visit_next(bind_functions, &binding);
	for (size_t i = 0; i < MAX_GOMP_FUNCTIONS; i++)
		__atomic_store_n(&runtime->functions[i], binding.found[i], __ATOMIC_RELAXED);
	runtime->has_ompt = object_symbol(object, "__kmpc_fork_call");
}

static struct runtime *entry_for(const struct object *object)
{
	for (size_t i = 0; i < MAX_RUNTIMES; i++) {
		if (gomp_runtimes[i].start == object->start)
			return &gomp_runtimes[i];
	}
	struct runtime *runtime = gomp_runtimes;
	for (; runtime < gomp_runtimes + MAX_RUNTIMES - 1; runtime++) {
		uintptr_t seen = 0;
		bool was_free =
			atomic_compare_exchange_strong(&runtime->start, &seen, object->start);
		if (was_free || seen == object->start)
			return runtime;
	}
	runtime->start = object->start;
	return runtime;
}

const struct runtime *runtime_find(const void *code, enum interface interface)
{
	struct object caller;
	bool known = object_find(code, &caller);
	/* A call at the end of a function is a jump, and seems to come from that one's caller. */
	bool jumped = !known || object_is_ours(&caller);
	if (jumped && gomp_team_runtime && interface == INTERFACE_GOMP)
		return gomp_team_runtime;

	const struct interface_names *names = &interfaces[interface];
	struct candidates candidates = { .names = names };
	candidates.wanted_name = object_version_provider(&caller, names->includes);
	objects_visit(add_candidate, &candidates);
	struct object chosen = candidates.first;
	if (candidates.count > 1)
		chosen = is_runtime(&caller) ? caller : choose_among_runtimes(&caller, &candidates);
	struct runtime *runtime = entry_for(&chosen);
	bind_runtime(runtime, &chosen);
	uint64_t key = caller_key(code, interface);
	if (!jumped)
		gomp_callers[key % CALLER_CACHE_SIZE] =
			key << 8 | (uint64_t)(runtime - gomp_runtimes);
	return runtime;
}

GOMP_LOOK_UP(int, __kmpc_global_thread_num, (void *location));

static void count_fork_without_tool(const struct runtime *runtime)
{
	/* Starts the runtime as the fork is about to, and with it the tool if it ever will. */
	NEXT(runtime, __kmpc_global_thread_num)(NULL);
	if (!omp_tool_is_active)
		omp_emit(RECORD_OMP_UNSEEN_FORK, 0, 0, 0);
}

void runtime_before_fork(const struct runtime *runtime, const void *body, bool is_dynamic_loop)
{
	if (unlikely(!omp_tool_is_active) && recording(DOMAIN_OPENMP))
		count_fork_without_tool(runtime);
	omp_thread.next_body = function_code(body);
	omp_thread.next_loop_is_dynamic = is_dynamic_loop;
}

/* Other code may come to lie where the unloaded code was. */
DECLARE_REAL(dlclose);
EXPORT int dlclose(void *handle)
{
	int result = REAL(dlclose)(handle);
	call_paths_forget();
	library.unloads++;
	bool in_use = false;
	for (size_t i = 0; i < MAX_RUNTIMES; i++) {
		uintptr_t start = gomp_runtimes[i].start;
		if (!start)
			continue;
		in_use = true;
		struct object object;
		if (!object_find((const void *)start, &object) || object.start != start)
			gomp_runtimes[i].start = 0;
	}
	for (size_t i = 0; in_use && i < CALLER_CACHE_SIZE; i++)
		atomic_store_explicit(&gomp_callers[i], 0, memory_order_relaxed);
	return result;
}
