/*
 * How a back end inside the program reaches the event rings. The vendor's runtime loads the back
 * end, which finds PORT_FUNCTION in liblo2s_preload.so with dlsym. Any thread may use the port;
 * everything is copied, and errno is kept. A call may wait for the writer.
 */
#pragma once

#include "protocol/accelerator.h"

struct accelerator_port {
	/** The run's clock. */
	uint64_t (*now)(void);
	/** How often buffered activity should be handed over. */
	uint64_t (*flush_interval)(void);
	/** @param name A kernel's, mangled or not. Without one it takes that of the open call. */
	void (*activity)(enum accelerator source, const struct activity *activity,
			 const char *name);
	/** With the thread's call path. Calls may nest. */
	void (*call_begin)(enum accelerator source, const struct runtime_call *call,
			   const char *name);
	void (*call_end)(enum accelerator source);
	/** @param text NULL where the kind has none. */
	void (*tell)(enum accelerator source, enum accelerator_message kind, uint64_t number,
		     const char *text);
};

/** Raise it with any change to this file, or to what it takes from accelerator.h. */
#define PORT_VERSION 1
#define PORT_FUNCTION "lo2s_accelerator_port"

/** @return NULL if this process does not record that source, or the versions differ. */
typedef const struct accelerator_port *port_function(uint32_t version, enum accelerator source);
