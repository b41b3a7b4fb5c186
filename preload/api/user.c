#include "preload/api/user.h"

#include "include/lo2s.h"
#include "preload/interpose/real.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/record.h"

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

static void record_named(enum record_kind kind, const char *name, size_t longest, double value)
{
	struct reservation reservation =
		record_reserve(sizeof(struct user_record) + MAX_USER_NAME + 1);
	struct user_record *record = reservation.record;
	if (record) {
		record->value = value;
		record_commit(reservation, kind, 0,
			      sizeof(*record) + copy_name(record->name, name, longest));
	}
}

static void begin_region(const char *name, size_t longest)
{
	if (!recording(DOMAIN_THREADS))
		return;
	kernel_metrics_at_boundary();
	record_named(RECORD_USER_BEGIN, name, longest, 0);
}

static void end_region(void)
{
	if (!recording(DOMAIN_THREADS))
		return;
	kernel_metrics_at_boundary();
	record_header_only(RECORD_USER_END, 0);
}

static void record_metric(const char *name, size_t longest, double value)
{
	if (recording(DOMAIN_THREADS))
		record_named(RECORD_USER_METRIC, name, longest, value);
}

bool api_control(enum control control)
{
	if (!recording(DOMAIN_THREADS))
		return false;
	record_header_only(RECORD_CONTROL, control);
	if (control == CONTROL_FLUSH)
		shm_wake_drain(library.shm);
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
