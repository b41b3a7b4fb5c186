// Two threads run loops of 120 and 60 million instructions, each in a region of its own.
#include "check.h"

#include "../../include/lo2s.h"

#ifdef __aarch64__
#define RUN(count) __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(count)::"cc")
#else
#define RUN(count) __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count)::"cc")
#endif

OWN_FRAME static void longer(long passes)
{
	RUN(passes);
}

OWN_FRAME static void shorter(long passes)
{
	RUN(passes);
}

static void *work(void *unused)
{
	lo2s_region_begin("second");
	shorter(30000000);
	lo2s_region_end();
	return unused;
}

int main(void)
{
	lo2s_region_begin("first");
	longer(60000000);
	lo2s_region_end();
	in_thread(work, NULL);
	return 0;
}
