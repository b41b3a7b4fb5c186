#pragma once

/** Hooks the places where glibc's streams call the kernel. */
void stdio_start(void);
