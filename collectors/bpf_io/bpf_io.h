/*
 * Records the I/O of processes without the library, from their system calls. The BPF program takes
 * time to load and sees every call on the machine, so it is loaded only once it may be needed.
 */
#pragma once

#include "collectors/collector.h"

extern const struct collector bpf_io_collector;

/** From collection_state(). */
struct bpf_io;

/** What would record a process that has no I/O record. */
const char *bpf_io_remedy(struct bpf_io *bpf_io);
