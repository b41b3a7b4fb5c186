/* Draws any table as text: the figures first, and then the row's name. */
#pragma once

#include "report/analysis/core/table.h"
#include "report/output/terminal.h"

void put_table(const struct terminal *terminal, const struct run *run, const struct table *table);
/** Says how many rows were left out, if any. */
void put_rest(const struct terminal *terminal, size_t count, size_t shown);
