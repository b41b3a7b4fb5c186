#include <fcntl.h>
#include <sys/mman.h>

#include "tests/unit/symbols/files.h"
#include "writer/unwind/unwind.h"

#define PROGRAM FIXTURES "unwind_dynamic"
#define OTHER_PROGRAM FIXTURES "unwind_debug_frame"
#define COPY FIXTURES "copy"
#define BASE 0x100000

static struct unwinder *unwinder;
static struct address_space *space;

static int set_up(void **state)
{
	(void)state;
	unwinder = unwinder_create();
	space = address_space_create(unwinder);
	unlink(COPY);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	address_space_destroy(space);
	unwinder_destroy(unwinder);
	unlink(COPY);
	return 0;
}

static struct dso *map(const char *path, const char *inode_source)
{
	struct stat status;
	assert_return_code(stat(inode_source, &status), 0);
	address_space_map(space, getpid(),
			  &(struct mapping){ BASE, 0x4000, 0, status.st_dev, status.st_ino, path });
	return address_space_locate(space, BASE).dso;
}

static struct frame innermost(struct address_space *where, uint64_t pc)
{
	uint64_t registers[UNWIND_MAX_REGISTERS];
	struct frame frame;
	enum unwind_end end;
	unwind_set_registers(registers, pc, 0x7000, 0);
	unwind_stack(where, &(struct stack_copy){ .registers = registers }, &frame, 1, &end);
	return frame;
}

static void test_overlaps_match_a_page_table(void **state)
{
	(void)state;
	uint64_t offsets[64] = { 0 }, seed = 3;
	for (int round = 0; round < 500; round++) {
		uint64_t first = random_below(&seed, 56), pages = 1 + random_below(&seed, 8);
		uint64_t offset = (1 + (uint64_t)random_below(&seed, 1000)) << 12;
		address_space_map(
			space, 0,
			&(struct mapping){ first << 12, pages << 12, offset, 0, 0, PROGRAM });
		for (uint64_t i = 0; i < pages; i++)
			offsets[first + i] = offset + (i << 12);
		for (uint64_t page = 0; page < COUNT_OF(offsets); page++) {
			struct frame frame = innermost(space, page << 12);
			assert_int_equal(frame.dso ? frame.offset : 0, offsets[page]);
		}
	}
}

static void test_clones_share_dsos_but_not_changes(void **state)
{
	(void)state;
	struct dso *first = map(PROGRAM, PROGRAM);
	assert_ptr_equal(innermost(space, BASE).dso, first);
	struct address_space *child = address_space_clone(space);
	struct dso *second = map(OTHER_PROGRAM, OTHER_PROGRAM);
	assert_string_equal(second->path, OTHER_PROGRAM);
	assert_ptr_equal(innermost(space, BASE).dso, second);
	assert_ptr_equal(innermost(child, BASE).dso, first);
	assert_ptr_equal(map(PROGRAM, PROGRAM), first);
	address_space_destroy(child);
}

static void test_rebuilt_file_is_a_new_dso(void **state)
{
	(void)state;
	copy_file(PROGRAM, COPY);
	struct dso *first = map(COPY, COPY);
	assert_string_equal(first->build_id, map(PROGRAM, PROGRAM)->build_id);
	assert_return_code(utimensat(AT_FDCWD, COPY, (struct timespec[2]){ 0 }, 0), 0);
	assert_ptr_equal(map(COPY, COPY), first);
	copy_file(OTHER_PROGRAM, COPY);
	assert_string_not_equal(map(COPY, COPY)->build_id, first->build_id);
}

static void test_files_without_a_name(void **state)
{
	(void)state;
	const char *build_id = map(PROGRAM, PROGRAM)->build_id;
	assert_true(strlen(build_id) >= 16);
	copy_file(PROGRAM, COPY);
	AUTO_CLOSE int deleted = open(COPY, O_RDONLY | O_CLOEXEC);
	unlink(COPY);
	copy_file(OTHER_PROGRAM, COPY);
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", deleted);
	struct dso *dso = map(COPY " (deleted)", link);
	assert_string_equal(dso->path, COPY);
	assert_string_equal(dso->build_id, build_id);

	AUTO_CLOSE int memory = memfd_create("code", MFD_CLOEXEC);
	AUTO_FREE char *memory_link = xasprintf("/proc/self/fd/%d", memory);
	copy_file(PROGRAM, memory_link);
	assert_string_equal(map("/memfd:code (deleted)", memory_link)->build_id, build_id);
}

static void test_fifo_is_not_opened(void **state)
{
	(void)state;
	assert_return_code(mkfifo(COPY, 0600), 0);
	assert_string_equal(map(COPY, COPY)->build_id, "");
	assert_int_equal(innermost(space, BASE + 5).offset, 5);
}

static void test_anonymous_code_goes_by_address(void **state)
{
	(void)state;
	const char *paths[] = { "//anon", "", "[heap]", "/dev/zero (deleted)" };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct dso *dso = map(paths[i], PROGRAM);
		assert_string_equal(dso->path, "[anon]");
		assert_false(dso->is_file);
		assert_int_equal(address_space_locate(space, BASE + 5).offset, BASE + 5);
	}
	assert_false(address_space_load(space, -1));
}

static void test_no_descriptor_stays_open(void **state)
{
	(void)state;
	int before = dup(STDERR_FILENO);
	close(before);
	map(OTHER_PROGRAM, OTHER_PROGRAM);
	innermost(space, BASE + 0x1000);
	AUTO_CLOSE int after = dup(STDERR_FILENO);
	assert_int_equal(after, before);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(test_overlaps_match_a_page_table),
		TEST(test_clones_share_dsos_but_not_changes),
		TEST(test_rebuilt_file_is_a_new_dso),
		TEST(test_files_without_a_name),
		TEST(test_fifo_is_not_opened),
		TEST(test_anonymous_code_goes_by_address),
		TEST(test_no_descriptor_stays_open),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
