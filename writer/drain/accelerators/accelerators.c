/* The dispatch of this folder's records, and the account of what was lost. */
#include "writer/drain/accelerators/parts.h"

/** A program that compiles kernels as it runs must not fill the memory. */
#define MAX_REGION_NAMES 16384

const struct accelerator_words accelerator_words[ACCELERATOR_COUNT] = {
	[ACCELERATOR_NVIDIA] = { "nvidia", "CUDA device", "stream", ROLE_CUDA_CALL,
				 ROLE_CUDA_KERNEL, ROLE_CUDA_TRANSFER, false },
	[ACCELERATOR_AMD] = { "amd", "AMD device", "queue", ROLE_HIP_CALL, ROLE_HIP_KERNEL,
			      ROLE_HIP_TRANSFER, false },
	[ACCELERATOR_NEC] = { .option = "nec", .device = "vector engine" },
	[ACCELERATOR_OPENMP] = { "openmp", "OpenMP device", "stream", ROLE_OFFLOAD_CALL,
				 ROLE_OFFLOAD_KERNEL, ROLE_OFFLOAD_TRANSFER,
				 .kernels_lack_names = true },
};

void accelerators_init(struct model *model, const struct shm_settings *settings)
{
	model->accelerators.wanted = settings->domains / DOMAIN_FIRST_ACCELERATOR;
}

struct accelerator_user *user_of(struct process *process, enum accelerator source)
{
	if (!process->accelerators)
		process->accelerators = xcalloc(ACCELERATOR_COUNT, sizeof(*process->accelerators));
	return &process->accelerators[source];
}

uint32_t accelerator_region(struct model *model, enum spool_role role, enum spool_naming naming,
			    const char *name)
{
	struct accelerator_model *state = &model->accelerators;
	char key[2 + MAX_ACCELERATOR_TEXT];
	size_t size = 2 + strnlen(name, MAX_ACCELERATOR_TEXT);
	key[0] = (char)role;
	key[1] = (char)naming;
	memcpy(key + 2, name, size - 2);
	uint32_t *region = made_up_name_id(&state->regions, key, size, MAX_REGION_NAMES);
	if (!region) {
		state->has_merged_names = true;
		return catalog_region(&model->catalog, role, NAMING_PLAIN, "<other names>");
	}
	if (!*region)
		*region = catalog_region(&model->catalog, role, naming, *name ? name : "<unnamed>");
	return *region;
}

static void state_loss(struct model *model, enum accelerator source, uint64_t count,
		       const char *cause)
{
	AUTO_FREE char *sentence =
		xasprintf("--accel %s: %s", accelerator_words[source].option, cause);
	if (count)
		catalog_loss(&model->catalog, count, sentence);
	else
		catalog_note(&model->catalog, sentence);
}

static void take_message(struct thread *thread, const struct message_record *record)
{
	enum accelerator source = record->header.detail;
	struct accelerator_user *user = user_of(thread->process, source);
	if (record->kind == MESSAGE_DEVICE_NAME) {
		device_name(thread, source, (uint32_t)record->number, record->text);
	} else if (record->kind == MESSAGE_DROPPED && record->number) {
		user->awaited -= min_u64(user->awaited, record->number);
		state_loss(thread->model, source, record->number,
			   "the vendor's library dropped records of the devices; empty its buffers "
			   "more often, with a smaller -i");
	} else if (record->kind == MESSAGE_NOTE) {
		state_loss(thread->model, source, 0, record->text);
	} else if (record->kind == MESSAGE_BUFFERING) {
		user->buffering_since = record->header.time;
	} else if (record->kind == MESSAGE_FLUSHED_AT_EXIT) {
		/* Those that are left have failed, or were captured in a graph. */
		user->awaited = 0;
		user->has_flushed = true;
	}
}

bool accelerators_take_record(struct thread *thread, const struct record *record)
{
	const void *whole = record;
	if (record->detail >= ACCELERATOR_COUNT || !accelerator_words[record->detail].stream)
		return false;
	if (record->kind == RECORD_ACTIVITY && record->size > sizeof(struct activity_record) &&
	    ((const struct activity_record *)whole)->activity.kind < ACTIVITY_KIND_COUNT)
		device_add_activity(thread, whole);
	else if (record->kind == RECORD_RUNTIME_CALL &&
		 record->size > sizeof(struct runtime_call_record))
		call_begin(thread, whole);
	else if (record->kind == RECORD_RUNTIME_RETURN)
		call_end(thread, record);
	else if (record->kind == RECORD_ACCELERATOR_MESSAGE &&
		 record->size > sizeof(struct message_record) &&
		 ((const struct message_record *)whole)->kind < MESSAGE_KIND_COUNT)
		take_message(thread, whole);
	else
		return false;
	return true;
}

void accelerators_forget_process(struct model *model, struct process *process)
{
	for (unsigned source = 0; process->accelerators && source < ACCELERATOR_COUNT; source++) {
		struct accelerator_user *user = &process->accelerators[source];
		bool may_lack_more = !user->reports_calls && !user->has_flushed;
		if (user->buffering_since && (user->awaited || may_lack_more))
			state_loss(model, source, user->awaited,
				   "the last activity of the devices is missing, as a process or "
				   "the recording ended before it was handed over; a smaller -i "
				   "loses less");
		devices_close(user);
		hash_map_free(&user->launches);
		hash_map_free(&user->older_launches);
	}
	free(process->accelerators);
	process->accelerators = NULL;
}

void accelerators_deinit(struct model *model)
{
	struct accelerator_model *state = &model->accelerators;
	for (unsigned source = 0; source < ACCELERATOR_COUNT; source++) {
		if (state->wanted & ~state->seen & 1U << source)
			state_loss(
				model, source, 0,
				source == ACCELERATOR_OPENMP
					? "no activity of a device was recorded; that takes LLVM's "
					  "libomptarget, and the folder of its libomp.so in "
					  "LD_LIBRARY_PATH"
					: "no activity of a device was recorded");
	}
	catalog_loss(&model->catalog, state->untimed,
		     "activities of devices came without sound times; let the program wait for its "
		     "devices before it ends");
	catalog_loss(&model->catalog, state->without_stream,
		     "activities were on more than 256 devices of one process");
	if (state->has_merged_names)
		catalog_note(&model->catalog,
			     "16384 names of kernels are kept, and later ones are <other names>");
	made_up_names_free(&state->regions);
}
