/* Wraps the ways to create a process, and to move one into another namespace. */
#pragma once

void processes_follow_forks(void);
