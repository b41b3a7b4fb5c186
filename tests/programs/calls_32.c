// A 32-bit program that needs no 32-bit libc: calls getpid twice, mkdir once, and exit.
// build: -m32 -static -nostdlib -fno-stack-protector -fno-pie -Wl,--entry=run

enum {
	EXIT = 1,
	GETPID = 20,
	MKDIR = 39, /* The number of getpid in a 64-bit program. */
};

static void call(int number)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0) : "memory");
}

void run(void)
{
	call(GETPID);
	call(MKDIR);
	call(GETPID);
	call(EXIT);
}
