#pragma once

#include "common/accelerator_port.h"

/** For the back ends that are part of this library. They check recording() themselves. */
extern const struct accelerator_port accelerator_port;
