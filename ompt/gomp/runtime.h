/*
 * Defines wrappers of libgomp's functions, and finds the runtime that each call would have reached
 * without them. There may be several: Python wheels bring their own under other names.
 */
#pragma once

#include "ompt/emit.h"
#include "preload/interpose/arguments.h"
#include "preload/interpose/real.h"

#define MAX_GOMP_FUNCTIONS 128
#define CALLER_CACHE_SIZE 2048

struct gomp_function {
	const char *name;
};

struct runtime {
	_Atomic uintptr_t start; /**< Of its segments; 0 for a free entry. */
	bool has_ompt; /**< Then it is recorded through that, and the wrappers only forward. */
	void *functions[MAX_GOMP_FUNCTIONS];
};

#pragma GCC visibility push(hidden)
extern const struct gomp_function gomp_functions[] __asm__("__start_gomp_functions");
extern struct runtime gomp_runtimes[];
/** Each word is a caller_key(), then in its lowest byte the index of its runtime. */
extern _Atomic uint64_t gomp_callers[CALLER_CACHE_SIZE];
/** That of the thread's innermost parallel region. */
extern THREAD_LOCAL const struct runtime *gomp_team_runtime;
#pragma GCC visibility pop

/** One binary may call both, and the loader may bind each to another runtime. */
enum interface {
	INTERFACE_GOMP, /**< gcc's calls, and OpenMP's own functions. */
	INTERFACE_KMPC, /**< clang's calls. */
};

static inline uint64_t caller_key(const void *code, enum interface interface)
{
	return (uintptr_t)code >> 12 << 1 | interface;
}

const struct runtime *runtime_find(const void *code, enum interface interface);

/** The runtime that the code at an address is bound to. */
static inline const struct runtime *runtime_behind(const void *code, enum interface interface)
{
	uint64_t key = caller_key(code, interface);
	uint64_t known =
		atomic_load_explicit(&gomp_callers[key % CALLER_CACHE_SIZE], memory_order_acquire);
	return likely(known >> 8 == key) ? &gomp_runtimes[known & 0xff]
					 : runtime_find(code, interface);
}

static inline const struct runtime *runtime_of(const void *code)
{
	return runtime_behind(code, INTERFACE_GOMP);
}

static inline bool runtime_is_recorded(const struct runtime *runtime)
{
	return !runtime->has_ompt && recording(DOMAIN_OPENMP);
}

/** Call it before a runtime with OMPT forks. */
void runtime_before_fork(const struct runtime *runtime, const void *body, bool is_dynamic_loop);

#define CALLER __builtin_return_address(0)

/** The one version of LLVM's own symbols. */
#define LLVM_VERSION "VERSION"

/** Makes a function of the runtime available to NEXT. */
#define GOMP_LOOK_UP(type, function, parameters)                                                   \
	static const struct gomp_function gomp_##function                                          \
		__attribute__((section("gomp_functions"), used)) = { #function };                  \
	EXPORT type wrap_##function parameters

/**
 * Starts the definition of a wrapper. Its version is not the default one, so only code that was
 * linked against a runtime binds to it: dlsym and weak references do not take us for one.
 */
#define GOMP_WRAPPER(type, function, version, parameters)                                          \
	GOMP_LOOK_UP(type, function, parameters);                                                  \
	GOMP_NAME(function, version);                                                              \
	type wrap_##function parameters

#define GOMP_NAME(function, version) __asm__(".symver wrap_" #function ", " #function "@" version)

/** In a return statement this is a jump, so that an OMPT runtime sees the program as its caller. */
#define NEXT(runtime, function)                                                                    \
	((__typeof__(&wrap_##function))(runtime)->functions[gomp_index(&gomp_##function)])

static inline size_t gomp_index(const struct gomp_function *function)
{
	return ((uintptr_t)function - (uintptr_t)gomp_functions) / sizeof(*function);
}

/** Defines a wrapper that runs the statement @p record, and then jumps to the runtime. */
#define WRAP_BEFORE(function, version, parameters, arguments, record)                              \
	GOMP_WRAPPER(void, function, version, parameters)                                          \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		if (runtime_is_recorded(runtime))                                                  \
			record;                                                                    \
		return NEXT(runtime, function) arguments;                                          \
	}

/** Defines a wrapper that runs one statement before the runtime's function and one after it. */
#define WRAP_AROUND(function, version, parameters, arguments, before, after)                       \
	GOMP_WRAPPER(void, function, version, parameters)                                          \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(CALLER);                                \
		if (!runtime_is_recorded(runtime))                                                 \
			return NEXT(runtime, function) arguments;                                  \
		before;                                                                            \
		NEXT(runtime, function) arguments;                                                 \
		after;                                                                             \
	}
