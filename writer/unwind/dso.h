/* DSOs, as perf calls the binaries that processes have mapped, and their unwind tables. */
#pragma once

#include "base/mapping.h"

/** A mapped file, or code without one. One object serves every process that maps it. */
struct dso {
	char *path;	   /**< Or "[vdso]", "[anon]". */
	char *build_id;	   /**< Hexadecimal; empty without one. */
	const void *image; /**< The bytes of the vDSO, which has no file; otherwise NULL. */
	size_t image_size;
	bool is_file; /**< Offsets in it are file offsets; otherwise they are addresses. */

	/* The caller's own; 0 at first. */
	uint32_t spool_id;
	uint32_t traits;
};

/** Whether its path no longer leads to the file that was mapped. */
bool dso_is_displaced(const struct dso *dso);

typedef void dso_part_taker(void *context, uint64_t file_size, uint64_t offset, const void *bytes,
			    size_t size);
/** Passes on the file that was mapped, part by part. @return false if it is out of reach. */
bool dso_read_file(struct dso *dso, dso_part_taker *take, void *context);

struct rule;
/** For a file. @param after_call Whether @p offset is the last byte of a call. */
void dso_find_rule(struct dso *dso, uint64_t offset, bool after_call, struct rule *rule_ret);

/**
 * For the function at @p offset: how far below its frame pointer its prologue puts the stack
 * pointer.
 *
 * @return false if it sets up no frame pointer, or cannot be read.
 */
bool dso_frame_size(struct dso *dso, uint64_t offset, uint64_t *size_ret);
/**
 * @param offset The one that the variable would have if the mapping of the DSO's code reached it.
 *
 * @return Its name, which the DSO owns; NULL if the DSO has no symbol there.
 */
const char *dso_variable_name(struct dso *dso, uint64_t offset);

/**
 * @param offset Of a call's last byte.
 * @return The offset in @p library of the function that this calls, unless by a pointer; or 0.
 */
uint64_t dso_called_function(struct dso *dso, uint64_t offset, struct dso *library);
/** @return The offset of the start of the function that holds another; or 0. */
uint64_t dso_function_start(struct dso *dso, uint64_t offset);

struct dso_set *dso_set_create(void);
void dso_set_destroy(struct dso_set *set);
struct dso *dso_set_get(struct dso_set *set, int pid, const struct mapping *mapping);
/** Frees the disk space and memory that keep displaced DSOs readable. Save them before. */
void dso_set_release_displaced(struct dso_set *set);
