/* --check: what this machine and this user can record. */
#pragma once

void check_print(void);
