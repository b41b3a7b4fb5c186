/*
 * Wrappers of tasks. libgomp copies a task's data and later calls its function on the copy. We
 * give it our own function, and data that has an envelope in front of the program's.
 */
#include <alloca.h>

#include "ompt/gomp/runtime.h"

#define FLAG_DEPEND 0x8
#define FLAG_REDUCTION 0x1000
#define FLAG_DETACH 0x2000
/** Larger data is not copied to the stack first, but straight into libgomp's copy. */
#define MAX_STAGED_BYTES 1024
#define ID_BLOCK (UINT64_C(1) << 20)

typedef void body_function(void *data);
typedef void copy_function(void *to, void *from);

struct envelope {
	/** libgomp puts a loop's bounds or an event here, and looks for a loop's reductions. */
	uintptr_t first_words[3];
	body_function *body;
	uint64_t id; /**< 0 in a task of a loop, whose creation cannot be seen. */
	uint32_t data_offset;
	uint32_t words_from_runtime;
};

/** What libgomp gets as the data of a task that has a copy function. */
struct original {
	struct envelope envelope;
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
	const struct envelope *envelope = copy;
	uintptr_t *data = (uintptr_t *)((char *)copy + envelope->data_offset);
	for (size_t i = 0; i < envelope->words_from_runtime; i++)
		data[i] = envelope->first_words[i];
	uint64_t id = envelope->id, outer = current_task;
	if (!id) {
		id = new_task_id();
		omp_emit(RECORD_OMP_TASK_CREATE, 0, id, function_code(envelope->body));
	}
	current_task = id;
	omp_emit(RECORD_OMP_TASK_SWITCH, 0, id, 0);
	envelope->body(data);
	omp_emit(RECORD_OMP_TASK_SWITCH, 0, outer, id);
	current_task = outer;
}

static void copy_task(void *to, void *from)
{
	const struct original *original = from;
	struct envelope *envelope = to;
	*envelope = original->envelope;
	/* The program's copy function moves a detached task's event to wherever it belongs. */
	if (envelope->id && envelope->words_from_runtime) {
		*(uintptr_t *)original->data = envelope->first_words[0];
		envelope->words_from_runtime = 0;
	}
	char *data = (char *)to + envelope->data_offset;
	if (original->copy)
		original->copy(data, original->data);
	else
		memcpy(data, original->data, original->size);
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
	return max_u64((size_t)task->alignment, _Alignof(struct envelope));
}

/** A copy function also changes how libgomp cancels, so one is added only where it must be. */
static bool is_staged(const struct task_arguments *task)
{
	return !task->copy && (size_t)task->size + alignment_of(task) <= MAX_STAGED_BYTES;
}

static size_t room_needed(const struct task_arguments *task)
{
	if (!is_staged(task))
		return sizeof(struct original);
	return sizeof(struct envelope) + (size_t)task->size + 2 * alignment_of(task);
}

static void enclose(struct task_arguments *task, void *room, uint64_t id, unsigned flags)
{
	size_t alignment = alignment_of(task), size = (size_t)task->size;
	struct envelope envelope = { .body = task->body,
				     .id = id,
				     .data_offset =
					     (uint32_t)align_up(sizeof(envelope), alignment) };
	if (!id)
		envelope.words_from_runtime = 2;
	else if (flags & FLAG_DETACH && task->data)
		envelope.words_from_runtime = 1;
	if (!id && flags & FLAG_REDUCTION)
		envelope.first_words[2] = ((uintptr_t *)task->data)[2];
	bool staged = is_staged(task);
	if (staged) {
		room = (void *)align_up((uintptr_t)room, alignment);
		*(struct envelope *)room = envelope;
		if (task->data)
			memcpy((char *)room + envelope.data_offset, task->data, size);
	} else {
		*(struct original *)room =
			(struct original){ envelope, task->copy, task->data, size };
	}
	*task = (struct task_arguments){ run_task, room, staged ? NULL : copy_task,
					 (long)(envelope.data_offset + size), (long)alignment };
}

static void record_dependences(void *const *list)
{
	const uintptr_t *words = (const uintptr_t *)list;
	/* OpenMP 5.0's lists start with 0 and count more kinds; depend objects come last. */
	bool long_form = !words[0];
	size_t count = words[long_form], outs = words[1 + long_form];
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
		omp_emit(RECORD_OMP_TASK_DEPEND, kind, variable, 0);
	}
}

#define TASK_PARAMETERS                                                                            \
	body_function *body, void *data, copy_function *copy, long size, long alignment
#define TASK_VALUES body, data, copy, size, alignment
#define ENCLOSED(task) (task).body, (task).data, (task).copy, (task).size, (task).alignment

GOMP_WRAPPER(void, GOMP_task, "GOMP_2.0", (TASK_PARAMETERS, WORDS_5));

/** After the first five: the if clause, flags, dependences, the priority, the event. */
__attribute__((noinline)) static void record_task(TASK_PARAMETERS, WORDS_5)
{
	struct task_arguments task = { TASK_VALUES };
	uint64_t id = new_task_id();
	omp_create_task(id, function_code(body));
	if (b & FLAG_DEPEND)
		record_dependences((void **)c);
	enclose(&task, alloca(room_needed(&task)), id, (unsigned)b);
	NEXT(runtime_of(body), GOMP_task)(ENCLOSED(task), VALUES_5);
}

void wrap_GOMP_task(TASK_PARAMETERS, WORDS_5)
{
	const struct runtime *runtime = runtime_of(body);
	if (runtime_is_recorded(runtime))
		return record_task(TASK_VALUES, VALUES_5);
	return NEXT(runtime, GOMP_task)(TASK_VALUES, VALUES_5);
}

/** After the first five: flags, the number of tasks, the priority, three bounds. */
#define WRAP_TASKLOOP(function)                                                                    \
	GOMP_WRAPPER(void, function, "GOMP_4.5", (TASK_PARAMETERS, WORDS_6));                      \
	__attribute__((noinline)) static void record_##function(TASK_PARAMETERS, WORDS_6)          \
	{                                                                                          \
		struct task_arguments task = { TASK_VALUES };                                      \
		omp_enter_at(OMP_TASKLOOP, function_code(body));                                   \
		enclose(&task, alloca(room_needed(&task)), 0, (unsigned)a);                        \
		NEXT(runtime_of(body), function)(ENCLOSED(task), VALUES_6);                        \
		omp_leave(OMP_TASKLOOP);                                                           \
	}                                                                                          \
	void wrap_##function(TASK_PARAMETERS, WORDS_6)                                             \
	{                                                                                          \
		const struct runtime *runtime = runtime_of(body);                                  \
		if (runtime_is_recorded(runtime))                                                  \
			return record_##function(TASK_VALUES, VALUES_6);                           \
		return NEXT(runtime, function)(TASK_VALUES, VALUES_6);                             \
	}

WRAP_TASKLOOP(GOMP_taskloop)
WRAP_TASKLOOP(GOMP_taskloop_ull)

GOMP_WRAPPER(void, GOMP_taskwait, "GOMP_2.0", (void))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_taskwait)();
	omp_enter(OMP_TASKWAIT, CALLER);
	NEXT(runtime, GOMP_taskwait)();
	omp_leave(OMP_TASKWAIT);
}

GOMP_WRAPPER(void, GOMP_taskwait_depend, "GOMP_5.0", (void **dependences))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_taskwait_depend)(dependences);
	omp_enter(OMP_TASKWAIT, CALLER);
	record_dependences(dependences);
	NEXT(runtime, GOMP_taskwait_depend)(dependences);
	omp_leave(OMP_TASKWAIT);
}

GOMP_WRAPPER(void, GOMP_taskgroup_start, "GOMP_4.0", (void))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (runtime_is_recorded(runtime))
		omp_enter(OMP_TASKGROUP, CALLER);
	return NEXT(runtime, GOMP_taskgroup_start)();
}

GOMP_WRAPPER(void, GOMP_taskgroup_end, "GOMP_4.0", (void))
{
	const struct runtime *runtime = runtime_of(CALLER);
	if (!runtime_is_recorded(runtime))
		return NEXT(runtime, GOMP_taskgroup_end)();
	omp_enter(OMP_TASKGROUP_WAIT, NULL);
	NEXT(runtime, GOMP_taskgroup_end)();
	omp_leave(OMP_TASKGROUP);
}
