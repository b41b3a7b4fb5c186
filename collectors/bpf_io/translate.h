/* Turns the BPF program's messages into the records that the wrappers would have written. */
#pragma once

#include "collectors/bpf_io/messages.h"
#include "protocol/observation.h"

/** @param time The message's, on the run's clock. */
void translate_message(const struct message *message, uint64_t time, struct observations *queue);
