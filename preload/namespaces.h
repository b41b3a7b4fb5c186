/* Follows a process into another time namespace, which shifts its clocks at once. */
#pragma once

/** Stands in for syscall(SYS_setns, ...). */
long setns_by_number(long number, int fd, int type);
