/*
 * What liblo2s_preload.so offers to an accelerator's back end. The vendor's runtime loads the back
 * end, which finds ACCELERATOR_API_SYMBOL with dlsym. Any thread may call these functions. They
 * copy their arguments, keep errno, and may wait for the writer.
 */
#pragma once

#include "protocol/accelerator.h"

struct accelerator_api {
	/** The run's clock. */
	uint64_t (*now)(void);
	/** How often buffered activity should be handed over. */
	uint64_t (*flush_interval)(void);
	/** @param name A kernel's, mangled or not. Without one it takes that of the open call. */
	void (*activity)(enum accelerator accelerator, const struct activity *activity,
			 const char *name);
	/** With the thread's call path. Calls may nest. */
	void (*call_begin)(enum accelerator accelerator, const struct runtime_call *call,
			   const char *name);
	void (*call_end)(enum accelerator accelerator);
	/** @param text NULL where the kind has none. */
	void (*message)(enum accelerator accelerator, enum accelerator_message kind,
			uint64_t number, const char *text);
};

/** Raise it with any change to this file, or to what it takes from accelerator.h. */
#define ACCELERATOR_API_VERSION 1
#define ACCELERATOR_API_SYMBOL "lo2s_accelerator_port"

/** @return NULL if this process does not record that accelerator, or the versions differ. */
typedef const struct accelerator_api *accelerator_api_getter(uint32_t version,
							     enum accelerator accelerator);
