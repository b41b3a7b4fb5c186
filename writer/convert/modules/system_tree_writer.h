/* Writes the machine's parts, and its location groups with their locations. */
#pragma once

#include "writer/convert/core/definition_writer.h"

void write_system_tree(struct definition_writer *writer);
