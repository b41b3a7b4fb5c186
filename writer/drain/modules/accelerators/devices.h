/* Devices and their streams. The conversion puts a stream's activities in order. */
#pragma once

#include "writer/drain/modules/accelerators/backends.h"

/** Defines one that a collector samples for the whole machine. @return Its locations' group. */
uint32_t accelerator_define_sampled(struct drain_state *state, enum accelerator accelerator,
				    uint32_t number, uint64_t period);
void device_name(struct thread *thread, enum accelerator accelerator, uint32_t number,
		 const char *name);
/** Takes a struct activity_record. */
void device_add_activity(struct thread *thread, const void *data);
/** A runtime does not name its devices again after a fork. */
void devices_inherit(struct process *child, const struct process *parent);
/** Writes them for good, or else only for the case of a kill. */
void devices_write_totals(struct drain_state *state, struct backend_state *backend, bool is_final);
void devices_close(struct drain_state *state, struct backend_state *backend);
