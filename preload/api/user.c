#include "preload/api/user.h"

#include "include/lo2s.h"
#include "preload/interpose/real.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/record.h"
#include "preload/runtime/scopes.h"
#include "preload/runtime/str.h"
#include "protocol/omp_records.h"

#define LARGEST_RECORD (sizeof(struct user_record) + MAX_USER_NAME + 1)
/** The writer counts the regions that it cannot show, so it must see those near its limit. */
#define DEEPEST_FOLDED_REGION 100

DECLARE_REAL(confstr);

/** @return The size with the zero. A name that is too long is cut between characters. */
static size_t copy_name(char to[static MAX_USER_NAME + 1], const char *name, size_t longest)
{
	size_t length = 0;
	for (; name && length < min_u64(longest, MAX_USER_NAME) && name[length]; length++)
		to[length] = name[length];
	if (length == MAX_USER_NAME && longest > length) {
		while (length > MAX_USER_NAME - 3 && (name[length] & 0xc0) == 0x80)
			length--;
	}
	to[length] = '\0';
	return length + 1;
}

/** @return The size of the record, or 0 without one. */
static size_t fill_named(struct reservation reservation, const char *name, size_t longest,
			 double value)
{
	struct user_record *record = reservation.record;
	if (!record)
		return 0;
	record->value = value;
	return sizeof(*record) + copy_name(record->name, name, longest);
}

static void begin_region(const char *name, size_t longest)
{
	if (!recording(DOMAIN_THREADS))
		return;
	kernel_metrics_at_boundary();
	struct reservation reservation = record_reserve(LARGEST_RECORD);
	size_t size = fill_named(reservation, name, longest, 0);
	if (!size)
		return;
	const struct scope_stack *stack = scope_stack_of(reservation);
	bool is_deep = stack &&
		       (stack->has_forgotten || stack->top - stack->scopes > DEEPEST_FOLDED_REGION);
	struct scope_opening opening = { .kind = SITE_USER_REGION,
					 .record = RECORD_USER_BEGIN,
					 .key = str_hash(
						 ((struct user_record *)reservation.record)->name),
					 .choice = is_deep ? FOLD_NEVER : FOLD_IF_BUSY };
	scope_publish(reservation, scope_open(reservation, &opening), RECORD_USER_BEGIN, 0, size);
}

/** As in the writer, it must not lie outside a construct, except a single that has no end. */
static struct open_scope *region_to_end(struct scope_stack *stack)
{
	if (!stack)
		return NULL;
	struct open_scope *scope = stack->top;
	while (scope->kind == SITE_IO_CALL ||
	       (scope->kind == SITE_CONSTRUCT && scope->id == OMP_SINGLE))
		scope--;
	return scope->kind == SITE_USER_REGION ? scope : NULL;
}

static void end_region(void)
{
	if (!recording(DOMAIN_THREADS))
		return;
	kernel_metrics_at_boundary();
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (!reservation.record)
		return;
	if (scope_close(reservation, region_to_end(scope_stack_of(reservation))))
		level_release(reservation.level);
	else
		record_commit(reservation, RECORD_USER_END, 0, sizeof(struct record));
}

static void record_metric(const char *name, size_t longest, double value)
{
	if (!recording(DOMAIN_THREADS))
		return;
	struct reservation reservation = record_reserve(LARGEST_RECORD);
	size_t size = fill_named(reservation, name, longest, value);
	if (size)
		record_commit(reservation, RECORD_USER_METRIC, 0, size);
}

bool api_control(enum control control)
{
	if (!recording(DOMAIN_THREADS))
		return false;
	static const uint8_t requests[CONTROL_COUNT] = { [CONTROL_RESUME] = REQUESTED_RESUME,
							 [CONTROL_PAUSE] = REQUESTED_PAUSE,
							 [CONTROL_END] = REQUESTED_END };
	if (requests[control] && library.process->pause != REQUESTED_END)
		library.process->pause = requests[control];
	record_header_only(RECORD_CONTROL, control);
	if (control == CONTROL_FLUSH)
		shm_hurry_drain(library.shm);
	return true;
}

static void pause_process(void)
{
	api_control(CONTROL_PAUSE);
}

static void resume_process(void)
{
	api_control(CONTROL_RESUME);
}

/** @return How many values a query gives, or -1. */
static int list_values(enum lo2s_kind kind, const void *array, int size,
		       uint8_t ret[static KERNEL_VALUES])
{
	if (!recording(DOMAIN_THREADS) || (kind != LO2S_RISING && kind != LO2S_RATE) || size < 0)
		return -1;
	size_t count = kernel_list(&library.settings.kernel, kind == LO2S_RATE, ret);
	return (int)(array ? min_u64(count, (uint64_t)size) : count);
}

static int query_values(enum lo2s_kind kind, double *values, int size)
{
	uint8_t listed[KERNEL_VALUES] = { 0 };
	double all[KERNEL_VALUES];
	int count = list_values(kind, values, size, listed);
	if (!values || count <= 0)
		return count;
	if (!kernel_metrics_query(kind == LO2S_RATE, all))
		return -1;
	for (int i = 0; i < count; i++)
		values[i] = all[listed[i]];
	return count;
}

static int query_names(enum lo2s_kind kind, const char **names, int size)
{
	uint8_t listed[KERNEL_VALUES] = { 0 };
	int count = list_values(kind, names, size, listed);
	for (int i = 0; names && i < count; i++)
		names[i] = kernel_value_name(listed[i]);
	return count;
}

/* lo2s.h finds its calls through this function. */
EXPORT size_t confstr(int name, char *buffer, size_t size)
{
	static const struct lo2s_calls_ calls = {
		.region_begin = begin_region,
		.region_end = end_region,
		.metric = record_metric,
		.pause = pause_process,
		.resume = resume_process,
		.query = query_values,
		.query_names = query_names,
	};
	if (name == LO2S_CONFSTR_NAME_ && !size)
		return (uintptr_t)&calls;
	return REAL(confstr)(name, buffer, size);
}
