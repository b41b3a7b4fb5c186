/* Finds tracefs, wherever it is mounted, and the tracepoints that it lists. */
#pragma once

#include "base/memory.h"

struct tracefs {
	char *folder;
	char *listing;
	ARRAY(const char *) names; /**< "group:name", sorted. */
};

/** @return NULL, or what is missing and what fixes it. The caller frees that. */
char *tracefs_init(struct tracefs *tracefs);
void tracefs_deinit(struct tracefs *tracefs);

/** Takes "group/name" too, in any case. @return The name as it is listed, or NULL. */
const char *tracefs_find(const struct tracefs *tracefs, const char *word);
/** What a word that was not found may have meant, or NULL. */
const char *tracefs_suggest(const struct tracefs *tracefs, const char *word);

/** For --list-tracepoints. @return false after printing an error. */
bool tracefs_print_list(void);
