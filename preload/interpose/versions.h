/*
 * Wrappers of functions that an old glibc lacks, or keeps in a library that the program may not
 * have loaded. They are exported without a default version, so only code that was linked against
 * the real function binds to them. dlsym and weak references would otherwise find a function that
 * cannot work.
 */
#pragma once

#include "preload/interpose/real.h"

/** After the wrapper's definition. The version must also be in a version script. */
#define ONLY_IN_VERSION(symbol, version)                                                           \
	static const struct real_function *const versioned_##symbol                                \
		__attribute__((section("versioned_wrappers"), used)) = &real_##symbol;             \
	ALSO_IN_VERSION(symbol, first, version)

#define ALSO_IN_VERSION(symbol, label, version)                                                    \
	EXPORT __typeof__(wrap_##symbol) wrap_##symbol##_##label __attribute__((alias(#symbol)));  \
	__asm__(".symver wrap_" #symbol "_" #label ", " #symbol "@" version)

/** For a function that was in librt or libutil from @p release until glibc 2.34. */
#define MOVED_TO_LIBC(symbol, release)                                                             \
	ONLY_IN_VERSION(symbol, "GLIBC_2.34");                                                     \
	ALSO_IN_VERSION(symbol, old, ARCH_GLIBC_VERSION(release))

/** Lets dlsym find each of these wrappers whose real function is there. */
void versions_publish_wrappers(void);
