/* Reads and changes the global offset table (GOT), through which an object calls functions. */
#pragma once

#include "preload/runtime/objects.h"

/** An entry that is not bound yet points into the object itself. @return Whether to stop. */
typedef bool got_visitor(const char *name, void **entry, void *context);

enum got_entries {
	GOT_IMPORTS,
	GOT_ALL, /**< With the object's own functions, which another object may hide. */
};

bool got_visit(const struct object *object, enum got_entries which, got_visitor *visit,
	       void *context);
void got_replace(const struct object *object, void **entry, void *function);

/** Unprotects relocated data, or protects it again. Pages that the loader left writable stay so. */
bool object_set_writable(const struct object *object, const void *from, const void *to,
			 bool writable);
