/* --dump-config. */
#pragma once

void print_settings(char *const *command);
