/* User regions, user metrics, pauses and kernel metrics. */
#pragma once

#include "base/clock.h"
#include "protocol/observation.h"
#include "writer/drain/model.h"

/* user.c */
void api_init(struct model *model, const struct shm_settings *settings);
/** Also says what could not be shown. */
void api_deinit(struct model *model);
/** @param record As long as its header says, then a zero. @return false if it makes no sense. */
bool api_take_record(struct thread *thread, const struct record *record);
void user_region_enter(struct thread *thread, uint64_t time, uint32_t region);

/* pause.c */
void pause_control(struct thread *thread, uint64_t time, enum control control);
/** Puts the thread's stream aside. @param shown_scopes How many of its scopes that has open. */
void pause_hide(struct thread *thread, uint64_t time, size_t shown_scopes);
/** Writes the start of a pause that has lasted since before @p time. */
void pause_show(struct thread *thread, uint64_t time);
/** Ends <paused> for a moment, so that something around it can end. */
void pause_interrupt(struct thread *thread, uint64_t time);
bool pause_hides_process(const struct model *model, int pid);
bool was_paused_at(const struct process *process, uint64_t time);

/* kernel.c */
void kernel_metrics_define(struct model *model);
void kernel_metrics_take_record(struct thread *thread, const struct kernel_record *record);
/** Reads every thread from /proc. */
void kernel_metrics_poll(struct model *model, const struct trace_clock *clock,
			 struct observations *inbox);
void kernel_metrics_observe(struct model *model, const struct observation *seen);
void kernel_metrics_write_rising(struct thread *thread, uint64_t time);
/** The rising values, and the rates since they were last written. */
void kernel_metrics_write_all(struct thread *thread, uint64_t time);
