#include <dlfcn.h>
#include <inttypes.h>

#include "tests/unit/symbols/files.h"
#include "writer/symbols/elf_file.h"
#include "writer/symbols/symbols.h"

#define PLAIN FIXTURES "symbols_plain.so"
#define INLINED "outer:27 middle:21 inner:15"
#define MAX_FRAMES 8

/* Calls a function of the fixture. @return The address that it reports, as in the file's tables. */
static uint64_t reported_address(const char *library, const char *function)
{
	void *handle = dlopen(library, RTLD_NOW);
	assert_non_null(handle);
	const char *address = ((const char *(*)(void))dlsym(handle, function))();
	Dl_info info;
	uint64_t result = dladdr(address, &info) ? (uint64_t)(address - (char *)info.dli_fbase) : 0;
	dlclose(handle);
	return result;
}

static uint64_t reported_offset(const char *library, const char *function)
{
	struct elf_file file;
	uint64_t offset;
	assert_true(elf_file_open(&file, library));
	assert_true(elf_file_offset(&file, reported_address(library, function), &offset));
	elf_file_close(&file);
	return offset;
}

static char *build_id_of(const char *path)
{
	struct elf_file file;
	assert_true(elf_file_open(&file, path));
	char *build_id = elf_file_build_id(&file);
	elf_file_close(&file);
	return build_id;
}

static struct binary *open_path(const char *path, const char *build_id, bool source_lines)
{
	return binary_open(&(struct binary_description){ .path = path, .build_id = build_id },
			   source_lines);
}

/* Closes the binary. */
static void assert_frames(struct binary *binary, uint64_t offset, const char *expected)
{
	struct source_frame frames[MAX_FRAMES];
	char text[512];
	size_t count = binary_resolve(binary, offset, frames, MAX_FRAMES), length = 0;
	for (size_t i = 0; i < count; i++)
		length += (size_t)snprintf(text + length, sizeof(text) - length, " %s:%" PRIu32,
					   frames[i].function.name, frames[i].line);
	binary_close(binary);
	assert_string_equal(text + 1, expected);
}

/* For files derived from the plain fixture. */
static void assert_location(const char *path, const char *function, const char *expected)
{
	assert_frames(open_path(path, "", true), reported_offset(PLAIN, function), expected);
}

static void test_inlined_frames(void **state)
{
	(void)state;
	const char *paths[] = { PLAIN, FIXTURES "symbols_dwarf4.so" };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		AUTO_FREE char *build_id = build_id_of(paths[i]);
		struct binary *binary = open_path(paths[i], build_id, true);
		uint64_t offset = reported_offset(paths[i], "outer");
		struct source_frame frames[3];
		assert_int_equal(binary_state(binary), BINARY_USABLE);
		assert_int_equal(binary_resolve(binary, offset, frames, 3), 3);
		const uint32_t first_lines[] = { 24, 19, 13 };
		for (size_t j = 0; j < COUNT_OF(frames); j++) {
			assert_int_equal(frames[j].function.line, first_lines[j]);
			assert_string_equal(frames[j].function.linkage_name,
					    frames[j].function.name);
			assert_string_equal(frames[j].function.file, frames[j].file);
			assert_int_equal(frames[j].file[0], '/');
			assert_string_equal(strrchr(frames[j].file, '/'), "/fixture.c");
		}
		assert_int_equal(binary_resolve(binary, offset, frames, 2), 2);
		assert_int_equal(frames[1].line, 21);
		assert_frames(binary, offset, INLINED);
	}
	assert_location(FIXTURES "no_aranges.so", "outer", INLINED);
	assert_frames(open_path(PLAIN, "", false), reported_offset(PLAIN, "outer"), "outer:0");
}

static void test_nested_function(void **state)
{
	(void)state;
	if (!reported_address(PLAIN, "in_nested"))
		skip();
	assert_location(PLAIN, "in_nested", "nested:76 inner:15");
}

static void test_stripped(void **state)
{
	(void)state;
	AUTO_FREE char *unnamed = xasprintf("stripped.so+0x%" PRIx64 ":0",
					    reported_address(PLAIN, "start_of_hidden"));
	assert_location(FIXTURES "stripped.so", "in_hidden", unnamed);
	assert_location(FIXTURES "stripped.so", "outer", "outer:0");
	assert_location(FIXTURES "stripped.so", "plt_entry", "getpid@plt:0");
	assert_location(PLAIN, "plt_entry", "getpid@plt:0");
}

static void test_debug_link(void **state)
{
	(void)state;
	assert_location(FIXTURES "linked.so", "outer", INLINED);
	assert_location(FIXTURES "linked.so", "in_hidden", "hidden:37");
	assert_location(FIXTURES "linked_without_id.so", "outer", INLINED);

	mkdir(FIXTURES "stale", 0700);
	copy_file(FIXTURES "symbols_dwarf4.so", FIXTURES "stale/linked.debug");
	copy_file(FIXTURES "linked.so", FIXTURES "stale/a.so");
	copy_file(FIXTURES "linked_without_id.so", FIXTURES "stale/b.so");
	assert_location(FIXTURES "stale/a.so", "outer", "outer:0");
	assert_location(FIXTURES "stale/b.so", "outer", "outer:0");
}

static void test_build_id_folder(void **state)
{
	(void)state;
	AUTO_FREE char *build_id = build_id_of(PLAIN);
	AUTO_FREE char *folder = xasprintf(FIXTURES ".build-id/%.2s", build_id);
	AUTO_FREE char *path = xasprintf("%s/%s.debug", folder, build_id + 2);
	mkdir(FIXTURES ".build-id", 0700);
	mkdir(folder, 0700);
	copy_file(FIXTURES "linked.debug", path);
	struct binary_description description = { .path = FIXTURES "stripped.so",
						  .build_id = build_id,
						  .debug_folder = FIXTURES };
	assert_frames(binary_open(&description, true), reported_offset(PLAIN, "outer"), INLINED);
}

static void test_dwz(void **state)
{
	(void)state;
	if (access(FIXTURES "dwz.so", R_OK))
		skip();
	assert_location(FIXTURES "dwz.so", "outer", INLINED);
}

static void test_packed_symbols(void **state)
{
	(void)state;
	if (!HAVE_LZMA || access(FIXTURES "packed.so", R_OK))
		skip();
	assert_location(FIXTURES "packed.so", "in_hidden", "hidden:0");
}

static void test_image(void **state)
{
	(void)state;
	struct binary_description description = { .path = "[vdso]", .build_id = "" };
	uint8_t *image = read_file(FIXTURES "stripped.so", &description.image_size);
	description.image = image;
	struct binary *binary = binary_open(&description, true);
	free(image);
	assert_frames(binary, reported_offset(PLAIN, "outer"), "outer:0");
}

static void assert_unnamed(const char *path, const char *build_id, enum binary_state state,
			   const char *expected)
{
	struct binary *binary = open_path(path, build_id, true);
	assert_int_equal(binary_state(binary), state);
	assert_frames(binary, 0x1130, expected);
}

static void test_unusable_binaries(void **state)
{
	(void)state;
	mkfifo(FIXTURES "fifo", 0600);
	assert_unnamed(PLAIN, "0123", BINARY_CHANGED, "symbols_plain.so+0x1130:0");
	assert_unnamed(FIXTURES "absent", "", BINARY_MISSING, "absent+0x1130:0");
	assert_unnamed(FIXTURES "fifo", "", BINARY_MISSING, "fifo+0x1130:0");
	assert_unnamed("[anon]", "", BINARY_USABLE, "[anon]+0x1130:0");
	assert_unnamed("[kernel]", "0123", BINARY_CHANGED, "[kernel]+0x1130:0");
	unlink(FIXTURES "fifo");

	char boot_id[64];
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	assert_non_null(fgets(boot_id, sizeof(boot_id), file));
	boot_id[strcspn(boot_id, "\n")] = '\0';
	assert_unnamed("[kernel]", boot_id, BINARY_USABLE, "[kernel]+0x1130:0");
}

static void test_damaged_files(void **state)
{
	(void)state;
	const char *sources[] = { PLAIN, FIXTURES "symbols_dwarf4.so", FIXTURES "linked.so",
				  FIXTURES "compressed.so" };
	uint64_t seed = 5, center = reported_offset(PLAIN, "outer");
	for (size_t round = 0; round < 1200; round++) {
		copy_with_damage(sources[round % COUNT_OF(sources)], FIXTURES "bad.so", &seed);
		struct binary *binary = open_path(FIXTURES "bad.so", "", true);
		for (uint64_t offset = center - 0x140; offset < center + 0x100; offset += 5) {
			struct source_frame frames[2];
			size_t count = binary_resolve(binary, offset, frames, COUNT_OF(frames));
			assert_in_range(count, 1, COUNT_OF(frames));
			for (size_t i = 0; i < count; i++)
				assert_true(frames[i].function.name &&
					    frames[i].function.linkage_name);
		}
		binary_close(binary);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_inlined_frames),	  cmocka_unit_test(test_nested_function),
		cmocka_unit_test(test_stripped),	  cmocka_unit_test(test_debug_link),
		cmocka_unit_test(test_build_id_folder),	  cmocka_unit_test(test_dwz),
		cmocka_unit_test(test_packed_symbols),	  cmocka_unit_test(test_image),
		cmocka_unit_test(test_unusable_binaries), cmocka_unit_test(test_damaged_files),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
