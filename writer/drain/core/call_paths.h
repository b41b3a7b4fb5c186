/* Unwinds the stacks that the library sends, and keeps the cache by which it recognises them. */
#pragma once

#include "protocol/call_path_cache.h"
#include "writer/drain/core/state.h"

/** The stack of a call, without the frames of the tracer and of the runtime that was called. */
struct call_path {
	bool truncated;
	struct entry_frame entry_frame;
	/** The innermost frame outside the libraries of I/O, which has the line of the call. */
	struct code_address address;
	size_t count;
	struct frame frames[]; /**< Innermost first. */
};

/** What differs between the kinds of call that have a path. */
struct call_path_rules {
	/** For the innermost frames, which the call's region stands for. May be NULL. */
	bool (*is_called_runtime)(struct dso *dso);
	size_t max_frames; /**< A deeper path is cut to the call's own frame. */
};

/** Comparing more on each call would cost more than recording the call. */
#define MAX_FRAMES_OF_FREQUENT_CALL 256

/** Where a call comes from. */
struct caller {
	uint32_t node; /**< The parent of its region's node. */
	struct entry_frame entry_frame;
	/** NULL without one. Lasts until the next is resolved. */
	const struct call_path *call_path;
};

struct call_paths *call_paths_create(const struct drain_setup *setup);
void call_paths_destroy(struct call_paths *paths);

/** @param data A struct stack_record. */
void call_path_take_stack(struct thread *thread, const void *data);

/** Adds the call path that a record names below the thread's innermost scope. */
struct caller call_path_resolve(struct thread *thread, uint64_t id,
				const struct call_path_rules *rules, uint64_t time);
/** Whether any of its frames is the program's. */
bool call_path_has_program(const struct call_path *call_path);
