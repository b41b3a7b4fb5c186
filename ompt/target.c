/*
 * The runtime calls these on the host thread that submits the work, so an activity lasts from its
 * submission until the runtime goes on. That is its true time only on a synchronous device.
 */
#include "ompt/target.h"

#include "base/decimal.h"
#include "preload/api/accelerator.h"
#include "preload/runtime/str.h"

/* Added to a kind of construct or of operation. */
#define TARGET_NOWAIT 8
#define OPERATION_IS_ASYNCHRONOUS 16

#define MAX_NAME 320

THREAD_LOCAL struct offloading offloading;

static _Atomic uint32_t last_correlation, device_count;

static void begin_call(const char *name, struct runtime_call call)
{
	call.correlation = ++last_correlation;
	offloading.correlation = (uint32_t)call.correlation;
	accelerator_api.call_begin(ACCELERATOR_OPENMP, &call, name);
}

/** Appends one field of a source location, without any folders. */
static char *append_field(char *end, const char *limit, const char *location, int index)
{
	char *start = end;
	for (; *location && index >= 0; location++) {
		if (*location == ';')
			index--;
		else if (!index && *location == '/')
			end = start;
		else if (!index && end + 1 < limit)
			*end++ = *location;
	}
	*end = '\0';
	return end;
}

static void begin_construct(const char *construct)
{
	const char *location = offloading.construct ? offloading.construct->text : NULL;
	offloading.construct = NULL;
	bool has_location = location && !str_skip_prefix(location, ";unknown;");
	char name[MAX_NAME], *limit = name + sizeof(name);
	char *end = str_append(name, limit, construct);
	if (has_location) {
		end = append_field(str_append(end, limit, " @"), limit - 16, location, 1);
		append_field(str_append(end, limit, ":"), limit, location, 3);
	}
	begin_call(name, (struct runtime_call){ .starts_work = true, .names_place = has_location });
}

static void record_activity_scope(ompt_scope_endpoint_t endpoint, struct activity activity)
{
	if (endpoint & ompt_scope_begin)
		offloading.start = accelerator_api.now();
	if (!(endpoint & ompt_scope_end))
		return;
	activity.start = offloading.start;
	activity.end = accelerator_api.now();
	activity.correlation = offloading.correlation;
	offloading.construct = NULL;
	accelerator_api.activity(ACCELERATOR_OPENMP, &activity, NULL);
}

static void on_device_initialize(int number, const char *type, ompt_device_t *device,
				 ompt_function_lookup_t lookup, const char *documentation)
{
	atomic_raise(&device_count, (uint32_t)number + 1);
	char name[96], *limit = name + sizeof(name);
	char *end = str_append(name, limit - 32, type ? type : "OpenMP");
	append_number(str_append(end, limit, " device "), (uint32_t)number);
	accelerator_api.message(ACCELERATOR_OPENMP, MESSAGE_DEVICE_NAME, (uint32_t)number, name);
	if (!type || !str_skip_prefix(type, "generic-"))
		accelerator_api.message(
			ACCELERATOR_OPENMP, MESSAGE_NOTE, 0,
			"on a GPU its kernels and copies last only as long as their "
			"submission; --accel nvidia or amd gives the true times");
	PASS_ON(device_initialize, device_initialize, number, type, device, lookup, documentation);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
			  ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
			  const void *code)
{
	static const char *const names[TARGET_NOWAIT] = {
		[ompt_target_enter_data] = "!$omp target enter data",
		[ompt_target_exit_data] = "!$omp target exit data",
		[ompt_target_update] = "!$omp target update",
	};
	const char *name = names[kind % TARGET_NOWAIT];
	if (endpoint & ompt_scope_begin) {
		offloading.in_construct = true;
		offloading.device = device > 0 ? (uint16_t)device : 0;
		begin_construct(name ? name : "!$omp target");
	}
	PASS_ON(target_emi, target_emi, kind, endpoint, device, task, target_task, target, code);
	if (endpoint & ompt_scope_end) {
		offloading.in_construct = false;
		accelerator_api.call_end(ACCELERATOR_OPENMP);
	}
}

static void on_target_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target,
				 ompt_id_t *operation_id, unsigned teams)
{
	record_activity_scope(endpoint, (struct activity){ .device = offloading.device,
							   .kind = ACTIVITY_KERNEL });
	PASS_ON(target_submit_emi, target_submit_emi, endpoint, target, operation_id, teams);
}

static void take_operation(ompt_scope_endpoint_t endpoint, unsigned operation, struct activity copy)
{
	static const char *const routines[] = {
		[ompt_target_data_alloc] = "omp_target_alloc",
		[ompt_target_data_transfer_to_device] = "omp_target_memcpy",
		[ompt_target_data_transfer_from_device] = "omp_target_memcpy",
		[ompt_target_data_delete] = "omp_target_free",
	};
	if (operation >= COUNT_OF(routines) || !routines[operation])
		return;
	bool copies = operation == ompt_target_data_transfer_to_device ||
		      operation == ompt_target_data_transfer_from_device;
	if (!offloading.in_construct && endpoint & ompt_scope_begin)
		begin_call(routines[operation], (struct runtime_call){ .starts_work = copies });
	if (copies)
		record_activity_scope(endpoint, copy);
	if (!offloading.in_construct && endpoint & ompt_scope_end)
		accelerator_api.call_end(ACCELERATOR_OPENMP);
}

/* NOLINTNEXTLINE(readability-function-size): the parameters are OMPT's. */
static void on_target_data_op_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task,
				  ompt_data_t *target, ompt_id_t *operation_id,
				  ompt_target_data_op_t kind, void *source, int from,
				  void *destination, int to, size_t bytes, const void *code)
{
	unsigned operation = kind % OPERATION_IS_ASYNCHRONOUS;
	struct activity copy = { .bytes = bytes, .device = (uint32_t)from };
	if (operation == ompt_target_data_transfer_to_device) {
		copy.device = (uint32_t)to;
		copy.kind = ACTIVITY_COPY_TO_DEVICE;
	} else if ((uint32_t)to >= device_count) { /* The host's number follows the devices'. */
		copy.kind = ACTIVITY_COPY_TO_HOST;
	} else {
		copy.kind =
			to == from ? ACTIVITY_COPY_WITHIN_DEVICE : ACTIVITY_COPY_BETWEEN_DEVICES;
	}
	take_operation(endpoint, operation, copy);
	PASS_ON(target_data_op_emi, target_data_op_emi, endpoint, target_task, target, operation_id,
		kind, source, from, destination, to, bytes, code);
}

void target_add_callbacks(ompt_callback_t callbacks[static CALLBACK_LIMIT])
{
	callbacks[ompt_callback_device_initialize] = (ompt_callback_t)on_device_initialize;
	callbacks[ompt_callback_target_emi] = (ompt_callback_t)on_target_emi;
	callbacks[ompt_callback_target_submit_emi] = (ompt_callback_t)on_target_submit_emi;
	callbacks[ompt_callback_target_data_op_emi] = (ompt_callback_t)on_target_data_op_emi;
}

/* The runtime calls either the older callback for an event or its successor, never both. */
void target_yield_to_other_tool(ompt_function_lookup_t lookup)
{
	static const ompt_callbacks_t newer[] = { ompt_callback_target_emi,
						  ompt_callback_target_submit_emi,
						  ompt_callback_target_data_op_emi };
	if (!other_callbacks[ompt_callback_target] &&
	    !other_callbacks[ompt_callback_target_submit] &&
	    !other_callbacks[ompt_callback_target_data_op])
		return;
	for (size_t i = 0; i < COUNT_OF(newer); i++)
		((ompt_set_callback_t)lookup("ompt_set_callback"))(newer[i],
								   other_callbacks[newer[i]]);
	accelerator_api.message(ACCELERATOR_OPENMP, MESSAGE_NOTE, 0,
				"the program's own OMPT tool takes the target callbacks of OpenMP "
				"5.0, which exclude ours; record it without that tool");
}
