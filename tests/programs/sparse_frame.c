/* Burns time below a large array on the stack, most of whose pages are never touched. */
#include "work.h"

OWN_FRAME static void *with_array(void *argument)
{
	volatile char array[40000];
	array[0] = 1;
	BURN_MS(150);
	return array[0] ? argument : NULL;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, with_array, NULL))
		return 1;
	with_array(NULL);
	return pthread_join(thread, NULL);
}
