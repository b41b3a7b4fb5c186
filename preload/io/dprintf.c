/* From glibc 2.37 on, dprintf writes without a stream, and so past the hooks of stdio. */
#include <stdarg.h>

#include "preload/io/call.h"
#include "preload/text.h"

DECLARE_REAL(dprintf);
DECLARE_REAL(vdprintf);
DECLARE_REAL(__dprintf_chk);
DECLARE_REAL(__vdprintf_chk);
DECLARE_REAL(gnu_get_libc_version);

#define UNCHECKED INT_MIN

static bool hooks_see_it;

/** One write stands for all that the call makes. Its size is not known beforehand. */
static inline __attribute__((always_inline)) int print(int fd, int checks, const char *format,
						       va_list values)
{
	int (*plain)(int, const char *, va_list) = real_address(&real_vdprintf);
	int (*checked)(int, int, const char *, va_list) = real_address(&real___vdprintf_chk);
	bool records = recording(DOMAIN_IO) && !hooks_see_it;
	struct call call = CALL(write, .fd = fd, .offset = NO_OFFSET);
	if (records)
		call_begin(&call);
	int result = checks == UNCHECKED ? plain(fd, format, values)
					 : checked(fd, checks, format, values);
	if (records)
		call_end(&call, result);
	return result;
}

EXPORT int wrap_vdprintf(int fd, const char *format, va_list values) __asm__("vdprintf");
int wrap_vdprintf(int fd, const char *format, va_list values)
{
	return print(fd, UNCHECKED, format, values);
}

EXPORT int wrap_vdprintf_chk(int fd, int checks, const char *format,
			     va_list values) __asm__("__vdprintf_chk");
int wrap_vdprintf_chk(int fd, int checks, const char *format, va_list values)
{
	return print(fd, checks, format, values);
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

#ifdef __x86_64__
EXPORT void wrap_dprintf(void) __asm__("dprintf");
__attribute__((naked)) void wrap_dprintf(void)
{
	__asm__("jmp *plain_target(%rip)");
}

EXPORT void wrap_dprintf_chk(void) __asm__("__dprintf_chk");
__attribute__((naked)) void wrap_dprintf_chk(void)
{
	__asm__("jmp *checked_target(%rip)");
}
#endif

void dprintf_leave_to_hooks(void)
{
	const char *(*version)(void) = real_address(&real_gnu_get_libc_version);
	const char *minor = text_after(version(), "2.3");
	if (!minor || *minor > '6')
		return;
	hooks_see_it = true;
	plain_target = real_address(&real_dprintf);
	checked_target = real_address(&real___dprintf_chk);
}
