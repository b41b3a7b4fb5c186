#include "plugin.lib.c" // NOLINT(bugprone-suspicious-include)
