/* A library whose functions report addresses within themselves. The tests know its line numbers. */
#include <unistd.h>

#define EXPORT __attribute__((visibility("default"), noinline))
#define INLINE static inline __attribute__((always_inline))

/* Gives an address within the call, as the unwinder does. */
__attribute__((noinline)) static void note(const char **address)
{
	*address = (const char *)__builtin_return_address(0) - 1;
}

INLINE void inner(const char *volatile *result, const char **address)
{
	note(address);
	*result = *address;
}

INLINE void middle(const char *volatile *result, const char **address)
{
	inner(result, address);
}

EXPORT const char *outer(void)
{
	const char *address, *volatile result;
	middle(&result, &address);
	return result;
}

/* The more private name of the same code. */
EXPORT const char *_outer(void) __attribute__((alias("outer"))); // NOLINT

__attribute__((noinline)) static const char *hidden(void)
{
	const char *address;
	note(&address);
	return address;
}

EXPORT const char *in_hidden(void)
{
	return hidden();
}

EXPORT const char *start_of_hidden(void)
{
	return (const char *)hidden;
}

EXPORT const char *plt_entry(void)
{
	const char *address;
#ifdef __x86_64__
	__asm__("lea getpid@PLT(%%rip), %0" : "=r"(address));
#else
	/* Only a jump can name an entry there, so this follows one that never runs. */
	__asm__("b 2f; 1: b getpid; 2: adr %0, 1b; ldr w16, [%0]; sbfiz x16, x16, 2, 26; add %0, "
		"%0, x16"
		: "=r"(address)
		:
		: "x16");
#endif
	return getpid() ? address : NULL;
}

/* gcc describes the outlined body of an OpenMP region in the same way: within its parent. */
EXPORT const char *in_nested(void)
{
#ifdef __clang__
	return NULL;
#else
	__attribute__((noinline)) const char *nested(void)
	{
		const char *address, *volatile result;
		inner(&result, &address);
		return result;
	}
	return nested();
#endif
}
