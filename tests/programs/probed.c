/* A function for a uprobe. */
// build: -O0
__attribute__((noinline)) int probed(int small, unsigned long large)
{
	return small + (int)large;
}

int main(void)
{
	for (int i = -1; i <= 1; i++)
		probed(42 * i, 0xfedcba9876543210);
	return 0;
}
