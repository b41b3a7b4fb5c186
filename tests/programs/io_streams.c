/* Every kind of stdio stream. The last one is left to the flush at exit. */
#include "check.h"

#include <wchar.h>

static char bytes[100000];

static void narrow(void)
{
	FILE *stream = fopen("text", "w");
	for (int i = 0; i < 3000; i++)
		fprintf(stream, "%9d\n", i); // mark: fprintf
	REQUIRE(fwrite(bytes, 1, sizeof(bytes), stream) == sizeof(bytes));
	REQUIRE(fclose(stream) == 0);
	stream = fopen("text", "r");
	for (int i = 0; i < 3000; i++)
		REQUIRE(fgets(bytes, 99, stream) && number(bytes) == i); // mark: fgets
	while (getc_unlocked(stream) != EOF)
		;
	REQUIRE(fclose(stream) == 0);
}

static void wide(void)
{
	FILE *stream = fopen("wide", "w+");
	REQUIRE(fwprintf(stream, L"%7d\n", 1) == 8);
	rewind(stream);
	REQUIRE(fgetwc(stream) == L' ' && fclose(stream) == 0);
}

static void appending(void)
{
	int null = open("/dev/null", O_WRONLY);
	FILE *stream = fopen("log", "a");
	REQUIRE(fputs("one\n", stream) >= 0 && freopen("reopened", "a", stream));
	/* Gets the number that freopen has used for a moment, without any wrapper. */
	int hidden = (int)syscall(SYS_fcntl, null, F_DUPFD, 0);
	REQUIRE(write(hidden, bytes, 77) == 77);
	REQUIRE(fputs("three\n", stream) >= 0 && fclose(stream) == 0);
}

int main(void)
{
	narrow();
	wide();
	appending();
	FILE *command = popen("echo piped", "r"); // NOLINT(cert-env33-c): it is being tested
	REQUIRE(fgets(bytes, 99, command) && pclose(command) == 0);
	REQUIRE(dprintf(creat("direct", 0600), "%.1f %d\n", 2.5, 7) == 6);
	REQUIRE(fputs("at exit\n", fopen("unflushed", "w")) >= 0);
	return 0;
}
