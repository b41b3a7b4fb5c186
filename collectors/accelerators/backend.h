/* What the writer knows of a back end that works inside the program. Each has a row in table.c. */
#pragma once

#include "protocol/accelerator.h"

struct backend {
	enum accelerator source;
	const char *name; /**< As --accel takes it. */
	/** @return NULL if it can record here; otherwise the cause and the remedy, to be freed. */
	char *(*obstacle)(void);

	/** Optional: the variable that makes the vendor's runtime load a library of ours. */
	const char *variable;
	const char *library; /**< Relative to the folder that holds bin/ and lib/. */
	/** It takes several, divided by colons. Otherwise only one tool can be loaded. */
	bool variable_is_list;
};

/** Ends with NULL. */
extern const struct backend *const backend_table[];
