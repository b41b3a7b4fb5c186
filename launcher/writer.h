/* Starts lo2s-writer. */
#pragma once

#include "launcher/child.h"
#include "protocol/launch.h"

/** Replaces this process with the writer, or exits after an error. */
void writer_exec(const char *path, char **arguments) __attribute__((noreturn));

/**
 * The writer starts with all signals blocked, so that none sent to our process group ends it before
 * it has left the group.
 *
 * @param arguments Those of lo2s-run, without its name.
 */
struct child writer_fork(const char *path, pid_t program, char **arguments);

/** @return false if the writer has ended instead. The user has then been told why. */
bool writer_await_ready(struct child *writer, struct writer_ready *ret);
