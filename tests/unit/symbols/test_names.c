#include "tests/unit/symbols/files.h"
#include "writer/symbols/names.h"
#include "writer/symbols/symbol_table.h"

static void assert_name(const char *symbol, const char *expected)
{
	AUTO_FREE char *folded = name_fold(symbol);
	AUTO_FREE char *readable = name_demangle(folded);
	assert_string_equal(readable, expected);
}

static void test_clones_are_folded(void **state)
{
	(void)state;
	assert_name("solve.cold", "solve");
	assert_name("solve.constprop.0.isra.12.cold", "solve");
	assert_name("solve.part.3", "solve");
	assert_name("solve.llvm.1234567890", "solve");
	assert_name("solve._omp_fn.1.cold", "solve._omp_fn.1");
	assert_name("main.partition", "main.partition");
	assert_name(".omp_outlined..2", ".omp_outlined..2");
	assert_name("memcpy@@GLIBC_2.14", "memcpy");
	assert_name("__GI_qsort", "qsort");
}

static void test_fortran(void **state)
{
	(void)state;
	assert_name("__heat_solver_MOD_step", "heat_solver::step");
	assert_name("__grid_MOD_sweep._omp_fn.0", "grid::sweep._omp_fn.0");
	assert_name("SET_MOD_TIME", "SET_MOD_TIME");
	assert_name("__", "__");
}

static void test_cxx_and_rust(void **state)
{
	(void)state;
	if (!HAVE_LIBIBERTY)
		skip();
	assert_name("_ZNK4mesh4Grid4sizeEi.isra.0", "mesh::Grid::size(int) const");
	assert_name("_Z5solved._omp_fn.0", "solve(double)._omp_fn.0");
	assert_name("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_name("_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example");
	assert_name("_Znonsense", "_Znonsense");
	assert_name("i", "i");

	AUTO_FREE char *symbol = xasprintf("_Z2000f%01999dv", 0);
	AUTO_FREE char *expected = xasprintf("f%01999d()", 0);
	assert_name(symbol, expected);
}

static void assert_plain(const char *name, const char *expected)
{
	AUTO_FREE char *plain = name_with_plain_lambdas(name);
	assert_string_equal(plain, expected ? expected : name);
}

static void test_lambdas(void **state)
{
	(void)state;
	assert_plain("f(int)::$_12::operator()(int) const", "f(int)::{lambda}::operator()");
	assert_plain(
		"auto (anonymous namespace)::f()::{lambda(auto:1)#2}::operator()<int>(int) const",
		"(anonymous namespace)::f()::{lambda}::operator()<int>");
	assert_plain("A::operator<(A) const::$_0::operator()() const::{lambda()#1}::operator()()",
		     "A::operator<(A) const::{lambda}::operator()::{lambda}::operator()");
	assert_plain("void each<f()::$_0::operator()() const::$_1>(int)", NULL);
	assert_plain("f()::$_0::run()", NULL);
	assert_plain("f(<{operator", NULL);
}

static void test_outlined_bodies(void **state)
{
	(void)state;
	assert_string_equal(name_outlined_mark("step.1._omp_fn.0"), "._omp_fn.0");
	assert_string_equal(name_outlined_mark("f.omp_outlined_debug__.omp_outlined"),
			    ".omp_outlined_debug__.omp_outlined");
	assert_string_equal(name_outlined_mark(".omp_task_entry..3"), ".omp_task_entry..3");
	assert_null(name_outlined_mark("my_omp_fn.part.0"));
}

static void assert_kernel_name(const char *list, uint64_t address, const char *expected)
{
	struct symbol_table table = { 0 };
	struct string_set names = { 0 };
	write_file("kallsyms", list, strlen(list));
	symbol_table_add_kallsyms(&table, "kallsyms", &names);
	unlink("kallsyms");
	symbol_table_sort(&table);
	const struct symbol *symbol = symbol_table_find(&table, address);
	assert_string_equal(symbol ? symbol->name : "none", expected);
	symbol_table_free(&table);
	string_set_free(&names);
}

static void test_kallsyms(void **state)
{
	(void)state;
	const char *list = "0000000000000000 A fixed_percpu_data\n"
			   "ffffffffc0000000 t nfs_read\t[nfs]\n"
			   "ffffffff81000000 t __do_sys_read\n"
			   "ffffffff81000000 T sys_read\n"
			   "ffffffff81000100 T schedule\n";
	assert_kernel_name(list, 0xffffffff810000ff, "sys_read");
	assert_kernel_name(list, 0xffffffff81000100, "schedule");
	assert_kernel_name(list, 0xffffffffc0000010, "nfs_read");
	assert_kernel_name(list, 0xffffffffa0000000, "none");
	assert_kernel_name("0000000000000000 T schedule\n", 0x10, "none");
}

static void test_ranges_match_a_linear_search(void **state)
{
	(void)state;
	uint64_t seed = 4, greatest[300] = { 0 };
	range_index ranges = { 0 };
	for (uint64_t value = 1; value <= 60; value++) {
		uint64_t start = random_below(&seed, 260), end = start + random_below(&seed, 30);
		ranges_add(&ranges, start, end, value);
		while (start < end)
			greatest[start++] = value;
	}
	ranges_sort(&ranges);
	for (uint64_t point = 0; point < COUNT_OF(greatest); point++) {
		const struct range *range = ranges_find(&ranges, point);
		assert_int_equal(range ? range->value : 0, greatest[point]);
	}
	array_free(&ranges);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_clones_are_folded),
		cmocka_unit_test(test_fortran),
		cmocka_unit_test(test_cxx_and_rust),
		cmocka_unit_test(test_lambdas),
		cmocka_unit_test(test_outlined_bodies),
		cmocka_unit_test(test_kallsyms),
		cmocka_unit_test(test_ranges_match_a_linear_search),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
