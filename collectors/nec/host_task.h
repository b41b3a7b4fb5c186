/* Each task of a vector engine has a thread of ve_exec on the host, with the same id. */
#pragma once

/** @return The id of its process, or 0 if it has ended. */
int host_task_process(int task);
/** @return The path of the engine's executable, or NULL. The caller frees it. */
char *host_task_program(int task);
