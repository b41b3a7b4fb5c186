/* Which plugins and events the user has chosen, by Score-P's rules and under both prefixes. */
#pragma once

#include "options/option_text.h"

/** Splits the option's items at the user's own separator too. @return false after an error. */
bool plugin_names(const string_list *given, string_list *ret);
/** @return false after printing an error. */
bool plugin_events(const char *plugin, string_list *ret);
