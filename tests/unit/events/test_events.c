#include <ftw.h>
#include <sys/stat.h>

#include "collectors/events/resolve.h"
#include "tests/unit/unit.h"

static char pmu_folder[] = "/tmp/lo2s-events-XXXXXX";

static const char *const files[][2] = {
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/format/event", "config:0-7,32-35" },
	{ "cpu_core/format/umask", "config:8-15" },
	{ "cpu_core/format/inv", "config:23" },
	{ "cpu_core/format/ldlat", "config1:0-15" },
	{ "cpu_core/format/future", "config3:0-7" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu_core/events/open", "event=0x1,umask=?" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "4,6" },
	{ "cpu_atom/events/mem-loads", "config=0x5d0" },
	{ "uncore_imc_0/type", "20" },
	{ "uncore_imc_0/cpumask", "0,4" },
	{ "uncore_imc_0/events/reads", "config=4" },
	{ "uncore_imc_0/events/reads.scale", "6.103515625e-5" },
	{ "uncore_imc_0/events/reads.unit", "MiB" },
	{ "uncore_imc_1/type", "21" },
	{ "uncore_imc_1/cpumask", "0,4" },
	{ "uncore_imc_1/events/reads", "config=4" },
	{ "uncore_imc_1/events/reads.scale", "6.103515625e-5" },
	{ "uncore_imc_1/events/reads.unit", "MiB" },
	{ "uncore_imc_free_running_0/type", "22" },
};

static int create_sources(void **state)
{
	assert_non_null(mkdtemp(pmu_folder));
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", pmu_folder, files[i][0]);
		for (char *slash = path + strlen(pmu_folder); (slash = strchr(slash + 1, '/'));) {
			AUTO_FREE char *folder = xmemdup(path, (size_t)(slash - path));
			mkdir(folder, 0700);
		}
		AUTO_FCLOSE FILE *file = fopen(path, "we");
		assert_non_null(file);
		fprintf(file, "%s\n", files[i][1]);
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_sources(void **state)
{
	return nftw(pmu_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct event resolved(const char *name)
{
	struct event event;
	AUTO_FREE char *error = event_resolve_in(pmu_folder, name, &event);
	assert_string_equal(error ? error : "", "");
	return event;
}

/** Each encoding as TYPE:CONFIG:CONFIG1@CPU,CPU, in hexadecimal. */
static void assert_encodings(const char *name, const char *expected)
{
	struct event event = resolved(name);
	char text[256] = "";
	FILE *output = fmemopen(text, sizeof(text), "w");
	array_for_each (encoding, &event.encodings) {
		fprintf(output, " %x:%llx:%llx", encoding->type,
			(unsigned long long)encoding->config,
			(unsigned long long)encoding->config1);
		array_for_each (cpu, &encoding->cpus)
			fprintf(output, "%c%d", cpu == encoding->cpus.items ? '@' : ',', *cpu);
	}
	fclose(output);
	assert_string_equal(text + 1, expected);
	event_deinit(&event);
}

static void generic_names_count_on_each_kind_of_core(void **state)
{
	assert_encodings(" Instructions\r\n", "0:400000001:0@0,1,2,3 0:a00000001:0@4,6");
	assert_encodings("llc-store-misses", "3:400010102:0@0,1,2,3 3:a00010102:0@4,6");
	assert_encodings("r1A8", "4:1a8:0@0,1,2,3 a:1a8:0@4,6");
	assert_encodings("MEM-LOADS", "a:5d0:0@4,6 4:1cd:3@0,1,2,3");
	assert_encodings("cpu_atom/cycles/", "0:a00000000:0@4,6");
	assert_encodings("page-faults", "1:2:0");
}

static void terms_fill_their_bits_and_overrule_a_named_event(void **state)
{
	assert_encodings("CPU_CORE/Event=0xabc, umask=010,inv/", "4:a00800abc:0@0,1,2,3");
	assert_encodings("cpu_core/ldlat=4,mem-loads/", "4:1cd:4@0,1,2,3");
	assert_encodings("cpu_core:mem-loads:u", "4:1cd:3@0,1,2,3");
	assert_encodings("cpu_core/open,umask=2/", "4:201:0@0,1,2,3");
}

static void uncore_units_share_a_name_a_scale_and_a_unit(void **state)
{
	assert_encodings("imc/reads/", "14:4:0@0,4 15:4:0@0,4");
	assert_encodings("uncore_imc_1/reads/", "15:4:0@0,4");
	struct event event = resolved("uncore_imc/reads,name=memory reads/");
	assert_string_equal(event.name, "memory reads");
	assert_string_equal(event.unit, "MiB");
	assert_true(event.scale == 64.0 / MIB);
	assert_true(event.encodings.items[1].per_cpu_only);
	event_deinit(&event);
}

static struct perf_event_attr applied(const char *name)
{
	struct perf_event_attr attr = { .exclude_kernel = 1 };
	struct event event = resolved(name);
	event_apply(&event, 0, &attr);
	event_deinit(&event);
	return attr;
}

static void only_levels_overrule_the_callers_choice(void **state)
{
	struct perf_event_attr attr = applied("cycles:pp");
	assert_true(attr.precise_ip == 2 && attr.exclude_kernel && !attr.exclude_user);
	attr = applied("cpu_core/event=1/kppp");
	assert_true(attr.precise_ip == 3 && !attr.exclude_kernel && attr.exclude_user);
	attr = applied("cpu_core/event=1/:U:h");
	assert_true(attr.exclude_kernel && !attr.exclude_user && !attr.exclude_hv);
}

static void bad_names_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "", "unknown event ''" },
		{ "L1-dcache-load-mises:u", "did you mean 'L1-dcache-load-misses'?" },
		{ "iTLB-stores", "unknown event" },
		{ "r12345678901234567", "unknown event" },
		{ "mem-laods", "did you mean 'mem-loads'?" },
		{ "cpu_cor/event=1/", "did you mean 'cpu_core'?" },
		{ "cpu_core/umsk=1/", "did you mean 'umask'?" },
		{ "cpu_core/umask=256/", "only 8 bits" },
		{ "cpu_core/umask=-1/", "give a number" },
		{ "cpu_core/umask=/", "give a number" },
		{ "cpu_core/future=1/", "outside config" },
		{ "cpu_core/open/", "needs a value for 'umask'" },
		{ "cpu_core/event=1,period=5/", "--count" },
		{ "cpu_core/event=1/x", "modifiers" },
		{ "cpu_core/,/", "names no event" },
		{ "cycles:pppp", ":ppp" },
		{ "cycles:G", "modifiers" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct event event;
		AUTO_FREE char *error = event_resolve_in(pmu_folder, cases[i][0], &event);
		if (!error || !strstr(error, cases[i][1]))
			fail_msg("'%s' gives: %s", cases[i][0], error ? error : "no error");
		assert_int_equal(event.encodings.count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_names_count_on_each_kind_of_core),
		cmocka_unit_test(terms_fill_their_bits_and_overrule_a_named_event),
		cmocka_unit_test(uncore_units_share_a_name_a_scale_and_a_unit),
		cmocka_unit_test(only_levels_overrule_the_callers_choice),
		cmocka_unit_test(bad_names_say_why),
	};
	return cmocka_run_group_tests(tests, create_sources, remove_sources);
}
