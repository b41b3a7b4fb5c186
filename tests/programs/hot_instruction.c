// Spends its time on one line, in three equal and slow instructions.
#include "work.h"

OWN_FRAME static void spin(void)
{
	for (long end = cpu_time_us() + 300000; cpu_time_us() < end;)
		for (int i = 0; i < 5000; i++)
			__asm__ volatile("pause; pause; pause"); // mark: pause
}

int main(void)
{
	spin();
	return 0;
}
