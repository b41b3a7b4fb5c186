#pragma once

#include "report/analysis/analysis.h"
#include "report/request.h"

/** @param baseline NULL without one. */
typedef void printer(FILE *output, const struct analysis *analysis,
		     const struct analysis *baseline);

/** @param ret NULL if none was asked for. @return false after printing an error. */
bool analyse_baseline(const struct request *request, struct analysis **ret);
/** @return false after printing an error. */
bool analyse_and_print(const struct request *request, printer *print);
