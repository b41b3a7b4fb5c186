/* What depends on the processor. Each header in base/arch/ defines the same names. */
#pragma once

#ifdef __x86_64__
#include "base/arch/x86_64.h"
#else
#error "This processor needs its own header in base/arch/."
#endif
