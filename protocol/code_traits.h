/* What the machine code around a sampled address shows. */
#pragma once

/* X(NAME, value of the calling context's property). Stored traces hold these texts. */
#define CODE_TRAITS(X)                                                                             \
	X(PLAIN, "")                                                                               \
	/* The address follows the instruction of one. */                                          \
	X(SYSTEM_CALL, "system call")                                                              \
	X(UNOPTIMIZED, "unoptimized")                                                              \
	/* A loop over floating-point numbers that takes one at a time, though it need not. */     \
	X(SCALAR_LOOP, "scalar loop")                                                              \
	/* The same, and it sums them up, or divides. */                                           \
	X(SCALAR_REDUCTION, "scalar reduction")                                                    \
	X(SCALAR_DIVISION, "scalar division")

#define CODE_ENUMERATOR(name, text) CODE_##name,
enum code_trait {
	CODE_TRAITS(CODE_ENUMERATOR) CODE_TRAIT_COUNT
};

static inline const char *code_trait_text(enum code_trait trait)
{
#define CODE_TEXT(name, text) text,
	static const char *const texts[] = { CODE_TRAITS(CODE_TEXT) };
	return texts[trait];
}
