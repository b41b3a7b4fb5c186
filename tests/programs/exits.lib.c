/* Registers its handlers before a preloaded library starts. They need a second thread. */
#include "check.h"

static void last_words(int status, void *unused)
{
	(void)unused;
	in_thread(touch_in_thread, "handler.dat");
	printf("on_exit %d\n", status);
}

static void quick_words(void)
{
	in_thread(touch_in_thread, "handler.dat");
	PUT(1, "at_quick_exit\n");
}

__attribute__((constructor)) static void begin(void)
{
	REQUIRE(on_exit(last_words, NULL) == 0 && at_quick_exit(quick_words) == 0);
}
