/*
 * Wrappers of tasks. libgomp copies a task's data and later calls its function on the copy. We
 * give it our own function, and data that has a header in front of the program's.
 */
#include <alloca.h>

#include "ompt/gomp/runtime.h"
#include "ompt/tasks.h"

#define FLAG_DEPEND 0x8
#define FLAG_REDUCTION 0x1000
#define FLAG_DETACH 0x2000
/** Larger data is not copied to the stack first, but straight into libgomp's copy. */
#define MAX_STAGED_BYTES 1024
#define ID_BLOCK (UINT64_C(1) << 20)

typedef void body_function(void *data);
typedef void copy_function(void *to, void *from);

struct task_header {
	/** libgomp puts a loop's bounds or an event here, and looks for a loop's reductions. */
	uintptr_t first_words[3];
	body_function *body;
	uint64_t id; /**< 0 in a task of a loop, whose creation cannot be seen. */
	uint32_t data_offset;
	uint16_t words_from_runtime;
	bool is_known; /**< To the writer. */
};

/** What libgomp gets as the data of a task that has a copy function. */
struct copy_source {
	struct task_header header;
	copy_function *copy;
	void *data;
	size_t size;
};

static THREAD_LOCAL uint64_t current_task;

static uint64_t new_task_id(void)
{
	/* Threads take ids in blocks, so that they do not fight over one cache line. */
	static _Atomic uint64_t blocks;
	static THREAD_LOCAL uint64_t next;
	if (unlikely(next % ID_BLOCK == 0))
		next = ++blocks * ID_BLOCK;
	return next++;
}

static void run_task(void *copy)
{
	const struct task_header *header = copy;
	uintptr_t *data = (uintptr_t *)((char *)copy + header->data_offset);
	for (size_t i = 0; i < header->words_from_runtime; i++)
		data[i] = header->first_words[i];
	uint64_t id = header->id, outer = current_task;
	if (!id)
		id = new_task_id();
	current_task = id;
	omp_begin_task(id, outer, function_code(header->body), header->is_known);
	header->body(data);
	omp_end_task(id, outer, true);
	current_task = outer;
}

static void copy_task(void *to, void *from)
{
	const struct copy_source *source = from;
	struct task_header *header = to;
	*header = source->header;
	/* The program's copy function moves a detached task's event to wherever it belongs. */
	if (header->id && header->words_from_runtime) {
		*(uintptr_t *)source->data = header->first_words[0];
		header->words_from_runtime = 0;
	}
	char *data = (char *)to + header->data_offset;
	if (source->copy)
		source->copy(data, source->data);
	else
		memcpy(data, source->data, source->size);
}

/** The first five arguments of GOMP_task and GOMP_taskloop. */
struct task_arguments {
	body_function *body;
	void *data;
	copy_function *copy;
	long size, alignment;
};

static size_t alignment_of(const struct task_arguments *task)
{
	return max_u64((size_t)task->alignment, _Alignof(struct task_header));
}

/** A copy function also changes how libgomp cancels, so one is added only where it must be. */
static bool is_staged(const struct task_arguments *task)
{
	return !task->copy && (size_t)task->size + alignment_of(task) <= MAX_STAGED_BYTES;
}

static size_t room_needed(const struct task_arguments *task)
{
	if (!is_staged(task))
		return sizeof(struct copy_source);
	return sizeof(struct task_header) + (size_t)task->size + 2 * alignment_of(task);
}

static struct task_header *prepend_header(struct task_arguments *task, void *room, uint64_t id,
					  unsigned flags)
{
	size_t alignment = alignment_of(task), size = (size_t)task->size;
	bool is_copied_here = is_staged(task);
	struct task_header *header =
		is_copied_here ? (void *)align_up((uintptr_t)room, alignment) : room;
	*header = (struct task_header){ .body = task->body,
					.id = id,
					.data_offset =
						(uint32_t)align_up(sizeof(*header), alignment) };
	if (!id)
		header->words_from_runtime = 2;
	else if (flags & FLAG_DETACH && task->data)
		header->words_from_runtime = 1;
	if (!id && flags & FLAG_REDUCTION)
		header->first_words[2] = ((uintptr_t *)task->data)[2];
	if (!is_copied_here) {
		struct copy_source *source = room;
		source->copy = task->copy;
		source->data = task->data;
		source->size = size;
		task->copy = copy_task;
	} else if (task->data) {
		memcpy((char *)header + header->data_offset, task->data, size);
	}
	task->body = run_task;
	task->data = header;
	task->size = (long)(header->data_offset + size);
	task->alignment = (long)alignment;
	return header;
}

static void record_dependences(void *const *list)
{
	const uintptr_t *words = (const uintptr_t *)list;
	/* OpenMP 5.0's lists start with 0 and count more kinds; depend objects come last. */
	bool long_form = !words[0];
	size_t count = long_form ? words[1] : words[0], outs = long_form ? words[2] : words[1];
	size_t mutexes = long_form ? words[3] : 0, ins = long_form ? words[4] : count - outs;
	const uintptr_t *variables = words + (long_form ? 5 : 2);
	for (size_t i = 0; i < count; i++) {
		uintptr_t variable = variables[i];
		enum omp_dependence kind = i < outs ? DEPEND_OUT : DEPEND_MUTEXINOUTSET;
		if (i >= outs + mutexes + ins) {
			static const enum omp_dependence kinds[] = {
				DEPEND_OUT,	      DEPEND_IN,      DEPEND_OUT, DEPEND_OUT,
				DEPEND_MUTEXINOUTSET, DEPEND_INOUTSET
			};
			const uintptr_t *object = (const uintptr_t *)variable;
			variable = object[0];
			kind = object[1] < COUNT_OF(kinds) ? kinds[object[1]] : DEPEND_OUT;
		} else if (i >= outs + mutexes) {
			kind = DEPEND_IN;
		}
		omp_depend(kind, variable);
	}
}

#define TASK_PARAMS body_function *body, void *data, copy_function *copy, long size, long alignment
#define TASK_ARGS body, data, copy, size, alignment
#define TASK_ARGS_OF(task) (task).body, (task).data, (task).copy, (task).size, (task).alignment

GOMP_WRAPPER(void, GOMP_task, "GOMP_2.0", (TASK_PARAMS, PARAMS_5));

/** After the first five: the if clause, flags, dependences, the priority, the event. */
__attribute__((noinline)) static void record_task(TASK_PARAMS, PARAMS_5)
{
	struct task_arguments task = { TASK_ARGS };
	struct task_header *header =
		prepend_header(&task, alloca(room_needed(&task)), new_task_id(), (unsigned)b);
	header->is_known = omp_create_task(header->id, function_code(body), true);
	if (b & FLAG_DEPEND)
		record_dependences((void **)c);

	NEXT(runtime_of(body), GOMP_task)(TASK_ARGS_OF(task), ARGS_5);
}

void wrap_GOMP_task(TASK_PARAMS, PARAMS_5)
{
	const struct runtime *runtime = runtime_of(body);
	if (runtime_is_recorded(runtime))
		return record_task(TASK_ARGS, ARGS_5);
	return NEXT(runtime, GOMP_task)(TASK_ARGS, ARGS_5);
}

/** After the first five: flags, the number of tasks, the priority, three bounds. */
#define WRAP_TASKLOOP(function)                                                                    \
	GOMP_WRAPPER(void, function, "GOMP_4.5", (TASK_PARAMS, PARAMS_6));                         \
	__attribute__((noinline)) static void record_##function(TASK_PARAMS, PARAMS_6)             \
	{                                                                                          \
		struct task_arguments task = { TASK_ARGS };                                        \
		omp_enter_at(OMP_TASKLOOP, function_code(body));                                   \
		prepend_header(&task, alloca(room_needed(&task)), 0, (unsigned)a);                 \
		NEXT(runtime_of(body), function)(TASK_ARGS_OF(task), ARGS_6);                      \
		omp_leave(OMP_TASKLOOP);                                                           \
	}                                                                                          \
	void wrap_##function(TASK_PARAMS, PARAMS_6)                                                \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(body);                                  \
		if (runtime_is_recorded(runtime))                                                  \
			return record_##function(TASK_ARGS, ARGS_6);                               \
		return NEXT(runtime, function)(TASK_ARGS, ARGS_6);                                 \
	}

WRAP_TASKLOOP(GOMP_taskloop)
WRAP_TASKLOOP(GOMP_taskloop_ull)

static inline void enter_taskwait(void **dependences, const void *caller)
{
	omp_enter(OMP_TASKWAIT, caller);
	record_dependences(dependences);
}

WRAP_AROUND(GOMP_taskwait, "GOMP_2.0", (void), (), omp_enter(OMP_TASKWAIT, CALLER),
	    omp_leave(OMP_TASKWAIT))
WRAP_AROUND(GOMP_taskwait_depend, "GOMP_5.0", (void **dependences), (dependences),
	    enter_taskwait(dependences, CALLER), omp_leave(OMP_TASKWAIT))
WRAP_BEFORE(GOMP_taskgroup_start, "GOMP_4.0", (void), (), omp_enter(OMP_TASKGROUP, CALLER))
WRAP_AROUND(GOMP_taskgroup_end, "GOMP_4.0", (void), (), omp_enter(OMP_TASKGROUP_WAIT, NULL),
	    omp_leave(OMP_TASKGROUP))
