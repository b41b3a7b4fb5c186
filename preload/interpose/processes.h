/* Wraps the ways to create a process. */
#pragma once

void processes_follow_forks(void);
