/* O_TMPFILE keeps its mode; fortified, 64-bit and vectored entry points work, beyond 4 GiB too. */
// build: -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64
// trace: open_variants.dat has 12 bytes written and 16 bytes read
#include "check.h"

#include <sys/uio.h>

static void expect_mode(int fd, mode_t mode)
{
	struct stat st;
	REQUIRE(fd >= 0 && fstat(fd, &st) == 0);
	REQUIRE((st.st_mode & 07777) == mode);
	REQUIRE(close(fd) == 0);
}

int main(void)
{
	// Values unknown at compile time select __open64_2, __openat64_2, __read_chk and
	// __pread64_chk.
	volatile int read_only = O_RDONLY;
	volatile size_t four = 4;
	const off_t far = (off_t)5 << 30;
	const char *name = "open_variants.dat";
	char buf[16];

	umask(0);
	int fd = open(".", O_TMPFILE | O_RDWR, 0641);
	if (fd >= 0 || errno != EOPNOTSUPP) {
		expect_mode(fd, 0641);
		expect_mode(openat(AT_FDCWD, ".", O_TMPFILE | O_WRONLY, 0604), 0604);
	}
	unlink(name);
	expect_mode(creat(name, 0614), 0614);

	struct iovec out[] = { { "ab", 2 }, { "cd", 2 } }, in = { buf, 4 };
	REQUIRE((fd = open(name, O_WRONLY)) >= 0);
	REQUIRE(writev(fd, out, 2) == 4);
	REQUIRE(pwrite(fd, "WXYZ", 4, far) == 4);
	REQUIRE(pwritev2(fd, out, 2, far + 4, 0) == 4);
	REQUIRE(lseek(fd, 0, SEEK_CUR) == 4 && lseek(fd, 0, SEEK_END) == far + 8);
	REQUIRE(close(fd) == 0);

	REQUIRE((fd = open(name, read_only)) >= 0);
	REQUIRE(read(fd, buf, four) == 4 && memcmp(buf, "abcd", 4) == 0);
	REQUIRE(pread(fd, buf, four, far) == 4 && memcmp(buf, "WXYZ", 4) == 0);
	int other = openat(AT_FDCWD, name, read_only), high = fcntl(other, F_DUPFD_CLOEXEC, 100);
	REQUIRE(other >= 0 && high >= 100);
	REQUIRE(preadv(high, &in, 1, far + 4) == 4 && memcmp(buf, "abcd", 4) == 0);
	REQUIRE(readv(high, &in, 1) == 4 && memcmp(buf, "abcd", 4) == 0);
	REQUIRE(close(fd) == 0 && close(other) == 0 && close(high) == 0 && unlink(name) == 0);
	PASS("open_variants");
	return 0;
}
