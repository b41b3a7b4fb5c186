#pragma once

#include "protocol/accelerator_api.h"

/** For the back ends that are part of this library. It drops what is not being recorded. */
extern const struct accelerator_api accelerator_api;
