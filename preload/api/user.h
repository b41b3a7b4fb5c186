/* Answers the calls of lo2s.h. */
#pragma once

#include "protocol/records.h"

/** @return false if the process is not being recorded. */
bool api_control(enum control control);
