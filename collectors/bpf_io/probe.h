/* Loads the BPF program, and reads its messages. */
#pragma once

#include "collectors/bpf_io/messages.h"

#include "base/util.h"

struct probe;
typedef int probe_reader(void *context, void *message, size_t size);

/** Why it cannot be loaded, with the remedy, as far as that is quick to tell; otherwise NULL. */
const char *probe_check(void);
/**
 * @param read Returns -EAGAIN to leave the further messages for later.
 * @param epoll_fd Is woken when the messages pile up. May be -1.
 * @return NULL on failure.
 */
struct probe *probe_load(probe_reader *read, void *context, int epoll_fd);
void probe_unload(struct probe *probe);

void probe_read(struct probe *probe);
uint64_t probe_dropped(const struct probe *probe);

/** Its future children follow by themselves. */
void probe_add_process(struct probe *probe, int pid, bool recorded);
