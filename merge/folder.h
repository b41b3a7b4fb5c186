/* The output folder. The archive is written inside it, and then moved into place. */
#pragma once

#include <stdbool.h>

#define STAGING_NAME "merging"

/**
 * Creates it, or takes over what a killed merge has left.
 *
 * @return A descriptor that keeps other merges out, or -1 after printing an error.
 */
int folder_claim(const char *path);
/** @return false after printing an error. */
bool folder_publish(const char *path);
