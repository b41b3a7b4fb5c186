#pragma once

#include "report/analysis/analysis.h"
#include "report/request.h"

/** @param baseline NULL without one. */
typedef void printer(FILE *output, const struct analysis *analysis,
		     const struct analysis *baseline);

/** @return false after printing an error. */
bool analyse_and_print(const struct request *request, printer *print);
