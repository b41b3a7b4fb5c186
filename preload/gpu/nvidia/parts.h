/* What the files of liblo2s_cupti.so ask of each other. */
#pragma once

#include "preload/gpu/port.h"
#include "protocol/cupti_libraries.h"

/* injection.c */
/** @param consequence Begins the note that a failure gets: "copies are not recorded". */
bool succeeded(CUptiResult result, const char *consequence);

/* calls.c */
void calls_enable(CUpti_SubscriberHandle subscriber);
void calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
bool calls_thread_is_inside(void);
/** @return The correlation of the latest launch that succeeded, or 0. */
uint32_t calls_last_launch(void);

/* activities.c */
bool activities_enable(void);
void activities_count_dropped(CUcontext context, uint32_t stream);
/** Whether an activity has come from that call or a later one. */
bool activities_have_reached(uint32_t correlation);
bool activities_were_all_readable(void);
/** It calls the driver, which no callback may do. One thread at a time. */
void activities_name_devices(void);

/* flush.c */
void flush_init(void);
/** Call it once CUDA is known to be up, and as often as is convenient. */
void flush_start(void);
void flush_before_reset(void);
/** Call it when CUPTI has shut itself down, as any call would start it again. */
void flush_give_up(void);
