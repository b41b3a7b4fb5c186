/* Built twice into one program, which then has two static functions of one name. */
#include "work.h"

static OWN_FRAME void helper(void)
{
	BURN_MS(30);
}

__attribute__((constructor)) static void start(void)
{
	helper();
}

__attribute__((weak)) int main(void)
{
	return 0;
}
