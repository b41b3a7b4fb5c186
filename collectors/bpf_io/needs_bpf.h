/* Tells from binaries whether a run may come to have a process without the library. */
#pragma once

#include <stdbool.h>

/** Whether the command, looked up as execvp does, is a binary that will heed LD_PRELOAD. */
bool command_loads_library(const char *command);
/** Whether the process's binary or one of its libraries imports a way to start a program. */
bool process_may_start_programs(int pid);
