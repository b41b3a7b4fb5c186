/* From glibc 2.37 on, dprintf writes without a stream, and so past the hooks of stdio. */
#include "preload/io/dprintf.h"

#include <stdarg.h>

#include "base/decimal.h"
#include "preload/io/call.h"
#include "preload/runtime/str.h"

DECLARE_REAL(gnu_get_libc_version);

#define UNCHECKED INT_MIN
#define FIRST_WITHOUT_STREAM 37

static bool hooks_see_it;

static inline int print(int fd, int checks, const char *format, va_list values);

DEFINE_WRAPPER(int, vdprintf, (int fd, const char *format, va_list values))
{
	return print(fd, UNCHECKED, format, values);
}

DEFINE_WRAPPER(int, __vdprintf_chk, (int fd, int checks, const char *format, va_list values))
{
	return print(fd, checks, format, values);
}

/** One write stands for all that the call makes. Its size is not known beforehand. */
static inline __attribute__((always_inline)) int print(int fd, int checks, const char *format,
						       va_list values)
{
	bool records = recording(DOMAIN_IO) && !hooks_see_it;
	struct call call = CALL(write, .fd = fd, .offset = NO_OFFSET);
	if (records)
		call_begin(&call);
	int result = checks == UNCHECKED ? WRAPPED(vdprintf)(fd, format, values)
					 : WRAPPED(__vdprintf_chk)(fd, checks, format, values);
	if (records)
		call_end(&call, result);
	return result;
}

static int print_plain(int fd, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	int result = print(fd, UNCHECKED, format, values);
	va_end(values);
	return result;
}

static int print_checked(int fd, int checks, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	int result = print(fd, checks, format, values);
	va_end(values);
	return result;
}

/* Only a jump can pass a variable list of arguments on to the next library's function. */
__attribute__((used)) static void *plain_target = print_plain, *checked_target = print_checked;

DECLARE_REAL(dprintf);
DECLARE_REAL(__dprintf_chk);
ASSEMBLY_FUNCTION(dprintf, ARCH_JUMP_THROUGH(plain_target));
ASSEMBLY_FUNCTION(__dprintf_chk, ARCH_JUMP_THROUGH(checked_target));

void dprintf_leave_to_hooks(void)
{
	const char *(*version)(void) = real_address(&real_gnu_get_libc_version);
	const char *rest = str_skip_prefix(version(), "2.");
	uint64_t minor = rest ? leading_number(rest) : 0;
	if (!minor || minor >= FIRST_WITHOUT_STREAM)
		return;
	hooks_see_it = true;
	plain_target = real_address(&real_dprintf);
	checked_target = real_address(&real___dprintf_chk);
}
