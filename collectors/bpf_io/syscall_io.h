/*
 * Records the I/O of processes without the library, from their system calls. The BPF program takes
 * time to load and sees every call on the machine, so it is loaded only once it may be needed.
 * Any thread may call these.
 */
#pragma once

#include "base/clock.h"
#include "protocol/observation.h"
#include "protocol/shm.h"

struct syscall_io;

struct syscall_io *syscall_io_create(bool wanted, const struct trace_clock *clock, struct shm *shm);
void syscall_io_destroy(struct syscall_io *source);

/** For a process that is about to exec @p command. */
void syscall_io_await_exec(struct syscall_io *source, int pid, const char *command);
/** For a running process, with its descendants. */
void syscall_io_attach(struct syscall_io *source, int pid);
/** The library has started in the process, which waits for its welcome. */
void syscall_io_greet(struct syscall_io *source, int pid);

/** Readable when syscall_io_serve() is due; -1 while nothing is loaded. */
int syscall_io_fd(struct syscall_io *source);
void syscall_io_serve(struct syscall_io *source);
/** Appends all that has happened so far to @p to. */
void syscall_io_collect(struct syscall_io *source, struct observations *to);
/** Unloads the program for good. */
void syscall_io_stop(struct syscall_io *source);

/** What would record a process that has no I/O record. */
const char *syscall_io_remedy(struct syscall_io *source);
/** Tries to load the program. @return NULL, or the remedy. */
const char *syscall_io_check(void);
