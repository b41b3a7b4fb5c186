/* Has AddressSanitizer options of its own, and then overflows a buffer if asked to. */
#include "check.h"

const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "exitcode=42:symbolize=0";
}

int main(int argc, char **argv)
{
	(void)argv;
	touch("own.dat");
	volatile char *bytes = malloc(2);
	bytes[argc] = 1;
	free((void *)bytes);
	return getenv("ASAN_OPTIONS") != NULL;
}
