/* The files of liblo2s_rocprofiler.so, from the bottom up: each calls only those before it. */
#pragma once

#include "preload/gpu/amd/abi.h"
#include "preload/gpu/tracer.h"

/* kernel_names.c */
void kernel_name_add(uint64_t kernel, const char *symbol);
/** @return NULL for an unknown one. */
const char *kernel_name(uint64_t kernel);

/* activity.c */
extern struct sdk sdk;
void buffering_prepare(struct sdk_id buffer);
/** Call it whenever this process may be about to use a device. */
void buffering_begin(void);
void buffering_end(void);
/** @return A status. */
uint32_t activity_prepare(void);
sdk_buffer_callback activity_take;
