/* The files of liblo2s_cupti.so, from the bottom up: each calls only those before it. */
#pragma once

#include "preload/gpu/tracer.h"
#include "protocol/cupti_libraries.h"

/* errors.c */
/** @param consequence Begins the note that a failure gets: "copies are not recorded". */
bool cupti_check(CUptiResult result, const char *consequence);

/* activities.c */
bool activities_enable(void);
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
