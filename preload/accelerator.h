#pragma once

#include "protocol/accelerator_port.h"

/** For the back ends that are part of this library. It drops what is not being recorded. */
extern const struct accelerator_port accelerator_port;
