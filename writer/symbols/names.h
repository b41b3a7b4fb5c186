/* From the linker's names to those that people wrote. */
#pragma once

#include "base/string_set.h"

/** Keeps one copy of @p text for as long as the set lives. */
const char *name_keep(struct string_set *names, const char *text);
/** The same, and frees @p text. */
const char *name_adopt(struct string_set *names, char *text);

/** Drops symbol versions and the marks of a compiler's clones, such as ".isra.0". Allocates. */
char *name_fold(const char *symbol);
bool name_is_mangled(const char *name);
/** For C++, Rust and Fortran modules; any other name is copied. Allocates. */
char *name_demangle(const char *name);

#define LAMBDA_NAME "{lambda}"

/** Writes "f()::$_0::operator()(int) const" and gcc's form as "f()::{lambda}::operator()". */
char *name_with_plain_lambdas(const char *name);
/** The demangler puts one before the name of a template's instance. */
const char *name_without_return_type(const char *name);
/** @return Where the mark of a function made of an OpenMP construct starts; NULL for others. */
const char *name_outlined_mark(const char *name);
