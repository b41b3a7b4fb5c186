/* What the writer knows of a back end that works inside the program. */
#pragma once

#include "protocol/accelerator.h"

struct backend {
	enum accelerator accelerator;
	/** @return NULL if it can record here; otherwise the cause and the remedy, to be freed. */
	char *(*check)(void);

	/** Optional: the variable that makes the vendor's runtime load a library of ours. */
	const char *variable;
	const char *library; /**< Relative to the folder that holds bin/ and lib/. */
	/** It takes several, divided by colons. Otherwise only one tool can be loaded. */
	bool variable_is_list;
};

extern const struct backend nvidia_backend, amd_backend;
