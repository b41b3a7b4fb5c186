/* For messages that suggest a command. Not for the preloaded library. */
#pragma once

/** A path as one word of a shell command, free of control characters. The caller frees it. */
char *shell_word(const char *path);
