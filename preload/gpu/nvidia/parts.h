/* The files of liblo2s_cupti.so, from the bottom up: each calls only those before it. */
#pragma once

#include "preload/gpu/tracer.h"
#include "protocol/cupti_libraries.h"

/* errors.c */
/** @param consequence Begins the note that a failure gets: "copies are not recorded". */
bool cupti_check(CUptiResult result, const char *consequence);

/* activities.c */
bool activities_enable(void);
void activities_count_dropped(CUcontext context, uint32_t stream);
/** Whether an activity has come from that call or a later one. */
bool activities_have_reached(uint32_t correlation);
bool activities_were_all_readable(void);
/** It calls the driver, which no callback may do. One thread at a time. */
void activities_name_devices(void);

/* flush.c */
/** How deep the thread is in calls of CUDA, and so perhaps in CUPTI's locks. */
extern _Thread_local unsigned cuda_call_depth;
/** The correlation of the latest launch that succeeded, or 0. */
extern _Atomic uint32_t last_launch;
void flush_init(void);
/** Call it once CUDA is known to be up, and as often as is convenient. */
void flush_start(void);
void flush_before_reset(void);
/** Call it when CUPTI has shut itself down, as any call would start it again. */
void flush_give_up(void);

/* calls.c */
void calls_enable(CUpti_SubscriberHandle subscriber);
void calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
