// Generates code, names it in a perf map, and has it call back. Prints its pid.
// Arguments: "reuse" renames the code half way, "late" names it at the end, "python" has it keep
// no frame pointer, as Python's trampolines do, "link" makes the map a symbolic link, and "stale"
// dates it an hour back, as an earlier process would have left it.
#include "work.h"

#include <string.h>
#include <sys/mman.h>
#include <utime.h>

typedef void generated(void (*callback)(void));

OWN_FRAME static void callback(void)
{
	BURN_MS(200);
}

static void announce(const char *path, const void *code, const char *name)
{
	FILE *map = fopen(path, "a");
	REQUIRE(map);
	fprintf(map, "no entry\n%lx 10 %s\n", (unsigned long)code, name);
	fclose(map);
}

static void wait_for_test(void)
{
	while (access("go_on", F_OK))
		usleep(10000);
}

int main(int argc, char **argv)
{
	/* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
	static const unsigned char framed[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	/* push rax; call rdi; pop rax; ret */
	static const unsigned char bare[8] = { 0x50, 0xff, 0xd7, 0x58, 0xc3 };
	const char *mode = argc > 1 ? argv[1] : "";
	int is_python = !strcmp(mode, "python"), is_late = !strcmp(mode, "late");
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(code != MAP_FAILED);
	memcpy(code, is_python ? bare : framed, sizeof(framed));
	REQUIRE(!mprotect(code, 4096, PROT_READ | PROT_EXEC));

	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%d\n", getpid());
	fflush(stdout);
	if (!strcmp(mode, "link")) {
		announce("elsewhere", code, "first <one>");
		REQUIRE(!symlink(realpath("elsewhere", NULL), path));
	} else if (!strcmp(mode, "stale")) {
		announce(path, code, "first <one>");
		REQUIRE(!utime(path, &(struct utimbuf){ .modtime = time(NULL) - 3600 }));
	} else if (!is_late) {
		announce(path, code, is_python ? "py::first:x.py" : "first <one>");
	}
	((generated *)code)(callback);
	if (!strcmp(mode, "reuse") || is_late) {
		wait_for_test();
		announce(path, code, "second");
	}
	if (!strcmp(mode, "reuse"))
		((generated *)code)(callback);
	return 0;
}
