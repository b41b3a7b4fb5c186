/* The tables of system mode, as JSON. text.h has the text's section. */
#pragma once

#include "common/json_writer.h"
#include "report/analysis/cpus.h"

void json_cpus(struct json_writer *json, const struct cpu_results *results);
