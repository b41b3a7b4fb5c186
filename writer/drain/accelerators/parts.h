/* What the files of this folder share. */
#pragma once

#include "writer/drain/accelerators/accelerators.h"

extern const struct accelerator_words {
	const char *option; /**< The value of --accel. */
	const char *device, *stream;
	enum spool_role call_role, kernel_role, transfer_role;
	bool kernels_lack_names;
} accelerator_words[ACCELERATOR_COUNT];

struct accelerator_user *user_of(struct process *process, enum accelerator source);
/** Like catalog_region(), but quicker, and with a limit on the names that a program makes up. */
uint32_t accelerator_region(struct model *model, enum spool_role role, enum spool_naming naming,
			    const char *name);

/* calls.c */
void call_begin(struct thread *thread, const struct runtime_call_record *record);
void call_end(struct thread *thread, const struct record *record);

struct launch {
	bool is_known;
	uint32_t node; /**< ROOT_NODE if the call is not in the trace. */
};

struct launch launch_take(struct accelerator_user *user, uint64_t correlation);

/* devices.c */
/** Defines one that a collector samples for the whole machine. @return Its locations' group. */
uint32_t accelerator_define_sampled(struct model *model, enum accelerator source, uint32_t number,
				    uint64_t period);
void device_name(struct thread *thread, enum accelerator source, uint32_t number, const char *name);
void device_add_activity(struct thread *thread, const struct activity_record *record);
void devices_close(struct accelerator_user *user);
