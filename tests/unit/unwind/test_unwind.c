/* Unwinds real programs, stopped through ptrace at breakpoints and at every instruction. */
#include <fcntl.h>
#include <libunwind.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/unit/symbols/files.h"
#include "tests/unit/unwind/processor.h"
#include "writer/symbols/symbols.h"
#include "writer/unwind/rule_cache.h"
#include "writer/unwind/unwind.h"

#define DYNAMIC FIXTURES "unwind_dynamic"
#define MAX_FRAMES 64

struct subject {
	pid_t pid;
	int memory;
	struct unwinder *unwinder;
	struct address_space *space;
	struct stopped_thread thread;
	uint64_t registers[UNWIND_MAX_REGISTERS];
	uint8_t bytes[32 * KIB];
	struct stack_copy stack;
	struct frame frames[MAX_FRAMES];
	size_t count;
	enum unwind_end end;
};

static int set_up(void **state)
{
	struct subject *subject = *state = xcalloc(1, sizeof(*subject));
	subject->unwinder = unwinder_create();
	subject->space = address_space_create(subject->unwinder);
	subject->memory = -1;
	return 0;
}

static void stop(struct subject *subject)
{
	if (subject->pid)
		kill(subject->pid, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0)
		continue;
	subject->pid = 0;
	cleanup_close(&subject->memory);
	subject->memory = -1;
}

static int tear_down(void **state)
{
	struct subject *subject = *state;
	stop(subject);
	address_space_destroy(subject->space);
	unwinder_destroy(subject->unwinder);
	free(subject);
	return 0;
}

/* Skips the test where ptrace is forbidden, or an optional fixture could not be built. */
static void start(struct subject *subject, const char *program, const char *kind)
{
	if (access(program, X_OK))
		skip();
	stop(subject);
	pid_t pid = fork();
	assert_return_code(pid, 0);
	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execle(program, program, kind, NULL, (char *[]){ NULL });
		_exit(1);
	}
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	if (!WIFSTOPPED(status))
		skip();
	subject->pid = pid;
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	subject->memory = open(path, O_RDONLY | O_CLOEXEC);
	assert_true(address_space_load(subject->space, pid));
}

static void unwind(struct subject *subject)
{
	subject->count = unwind_stack(subject->space, &subject->stack, subject->frames, MAX_FRAMES,
				      &subject->end);
}

static void capture(struct subject *subject, pid_t thread)
{
	struct user_regs_struct user;
	struct iovec room = { &user, sizeof(user) };
	assert_return_code(ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room), 0);
	subject->thread = take_registers(&user, subject->registers);
	ssize_t size = pread(subject->memory, subject->bytes, sizeof(subject->bytes),
			     (off_t)subject->thread.sp);
	assert_return_code(size, 0);
	subject->stack = (struct stack_copy){ subject->registers, subject->bytes, (size_t)size };
}

static long signal_to_pass(int status)
{
	return WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
}

static void run_to_breakpoint(struct subject *subject, const char *program, const char *kind)
{
	start(subject, program, kind);
	pid_t thread = subject->pid;
	for (int status = 0; status >> 8 != SIGTRAP;) {
		ptrace(PTRACE_CONT, thread, NULL, signal_to_pass(status));
		thread = waitpid(-1, &status, __WALL);
		assert_true(thread > 0 && WIFSTOPPED(status));
	}
	assert_true(address_space_load(subject->space, subject->pid));
	capture(subject, thread);
	unwind(subject);
}

/* Innermost first. Code outside the fixture's source file shows as one "-". */
static void assert_stack(const struct subject *subject, enum unwind_end end, const char *expected)
{
	char text[1024] = "";
	size_t length = 0;
	for (size_t i = 0; i < subject->count; i++) {
		const struct dso *dso = subject->frames[i].dso;
		assert_non_null(dso);
		struct binary *binary = binary_open(
			&(struct binary_description){ .path = dso->path, .build_id = "" },
			strstr(dso->path, "/unwind_"));
		struct source_frame source;
		binary_resolve(binary, subject->frames[i].offset, &source, 1);
		bool is_own = source.function.file && strstr(source.function.file, "/fixture.c");
		if (is_own || !length || text[length - 1] != '-')
			length += (size_t)snprintf(text + length, sizeof(text) - length, " %s",
						   is_own ? source.function.name : "-");
		binary_close(binary);
	}
	assert_string_equal(text + 1, expected);
	assert_int_equal(subject->end, end);
}

static void check_stacks(struct subject *subject, const char *program)
{
	static const struct {
		const char *kind;
		enum unwind_end end;
		const char *stack;
	} cases[] = {
		{ "recursion", UNWIND_WHOLE, "leaf descend descend descend descend main -" },
		{ "realigned", UNWIND_WHOLE, "leaf descend realigned main -" },
		{ "signal", UNWIND_WHOLE, "leaf handler - on_signal main -" },
		{ "thread", UNWIND_WHOLE, "leaf worker -" },
		{ "context", UNWIND_WHOLE, "leaf coroutine -" },
		{ "generated", UNWIND_WHOLE, "leaf - on_generated_code main -" },
		/* On Arm, one more return address is at hand, as it is not yet on the stack or lies
		   low. */
		{ "large", UNWIND_STACK_CUT, HAS_LINK_REGISTER ? "leaf large main" : "leaf large" },
		{ "alternate", UNWIND_FAILED,
		  HAS_LINK_REGISTER ? "leaf handler - on_signal" : "leaf handler -" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		run_to_breakpoint(subject, program, cases[i].kind);
		assert_stack(subject, cases[i].end, cases[i].stack);
	}
}

/* From the loader's first instruction to exit, through stubs, the PLT, the vDSO and clone. */
static void check_every_instruction(struct subject *subject, const char *program)
{
	start(subject, program, "tour");
	size_t steps = 0, in_vdso = 0, on_threads = 0;
	int status = W_STOPCODE(SIGTRAP);
	for (pid_t thread = subject->pid; thread > 0; thread = waitpid(-1, &status, __WALL)) {
		if (!WIFSTOPPED(status))
			continue;
		capture(subject, thread);
		if (subject->thread.has_mapped)
			address_space_load(subject->space, subject->pid);
		unwind(subject);
		const struct frame *leaf = &subject->frames[0];
		assert_non_null(leaf->dso);
		if (subject->end != UNWIND_WHOLE)
			fail_msg("stuck above %s+0x%zx", leaf->dso->path, (size_t)leaf->offset);
		steps++;
		in_vdso += leaf->dso->image != NULL;
		on_threads += thread != subject->pid;
		uint32_t instruction;
		assert_int_equal(pread(subject->memory, &instruction, sizeof(instruction),
				       (off_t)subject->thread.pc),
				 sizeof(instruction));
		/* The vDSO reads the clock again after each tick, so slow steps would never end. */
		bool runs_on = (leaf->dso->image && in_vdso > 200) || FAILS_IF_STEPPED(instruction);
		ptrace(runs_on ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, thread, NULL,
		       signal_to_pass(status));
	}
	subject->pid = 0;
	assert_int_equal(status, 0);
	assert_true(steps > 1000 && in_vdso && on_threads);
}

static void test_dynamic_program(void **state)
{
	check_stacks(*state, DYNAMIC);
	check_every_instruction(*state, DYNAMIC);
}

static void test_static_program(void **state)
{
	check_stacks(*state, FIXTURES "unwind_static");
	check_every_instruction(*state, FIXTURES "unwind_static");
}

static void test_debug_frame(void **state)
{
	check_stacks(*state, FIXTURES "unwind_debug_frame");
}

static void test_program_without_section_headers(void **state)
{
	struct subject *subject = *state;
	size_t size;
	AUTO_FREE Elf64_Ehdr *header = (Elf64_Ehdr *)read_file(DYNAMIC, &size);
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	write_file(FIXTURES "no_sections", header, size);
	assert_return_code(chmod(FIXTURES "no_sections", 0700), 0);
	run_to_breakpoint(subject, DYNAMIC, "realigned");
	size_t expected = subject->count;
	run_to_breakpoint(subject, FIXTURES "no_sections", "realigned");
	assert_int_equal(subject->end, UNWIND_WHOLE);
	assert_int_equal(subject->count, expected);
}

/* The rule is refused, and the instructions lead to the caller instead. */
static void test_bad_cfi(void **state)
{
	struct subject *subject = *state;
	for (char kind[] = "0"; *kind < '5'; ++*kind) {
		run_to_breakpoint(subject, FIXTURES "unwind_bad_cfi", kind);
		assert_int_equal(subject->end, UNWIND_WHOLE);
	}
}

static void test_stripped_go_program(void **state)
{
	struct subject *subject = *state;
	run_to_breakpoint(subject, FIXTURES "unwind_go", "");
	assert_int_equal(subject->end, UNWIND_WHOLE);
	/* Above them are main.main, runtime.main and runtime.goexit. */
	const struct frame *recursion = subject->frames + subject->count - 13;
	assert_in_range(subject->count, 15, 17);
	for (size_t i = 0; i <= 10; i++)
		assert_int_equal(recursion[i].offset == recursion->offset, i < 10);
}

static void test_return_slots(void **state)
{
	struct subject *subject = *state;
	run_to_breakpoint(subject, DYNAMIC, "realigned");
	uint64_t sp = subject->thread.sp;
	assert_int_equal(subject->frames[0].return_slot, 0);
	for (size_t i = 1 + HAS_LINK_REGISTER; i < subject->count; i++) {
		const struct frame *frame = &subject->frames[i];
		/* Before 1.4, libunwind does not tell the slot after a DWARF expression. */
		if (!frame->return_slot && UNW_VERSION_MAJOR == 1 && UNW_VERSION_MINOR < 4)
			continue;
		assert_in_range(frame->return_slot, sp, sp + subject->stack.size);
		assert_memory_equal(subject->bytes + (frame->return_slot - sp),
				    &frame->return_address, sizeof(uint64_t));
		assert_int_equal(address_space_locate(subject->space, frame->return_address).offset,
				 frame->offset + 1);
	}
}

static void test_limits(void **state)
{
	struct subject *subject = *state;
	run_to_breakpoint(subject, DYNAMIC, "recursion");
	uint64_t sp = subject->thread.sp;
	size_t whole = subject->count;
	if (!HAS_LINK_REGISTER)
		unwind_set_registers(subject->registers, subject->thread.pc, sp,
				     subject->thread.fp);
	subject->stack.size = subject->frames[whole - 1].return_slot + sizeof(uint64_t) - sp;
	struct frame few[2];
	assert_int_equal(unwind_stack(subject->space, &subject->stack, few, 2, &subject->end), 2);
	assert_int_equal(subject->end, UNWIND_FAILED);
	unwind(subject);
	assert_int_equal(subject->end, UNWIND_WHOLE);
	subject->stack.size--;
	unwind(subject);
	assert_int_equal(subject->end, UNWIND_STACK_CUT);
	assert_int_equal(subject->count, whole - 1);
}

static uint64_t plausible_word(uint64_t *seed, uint64_t code, uint32_t code_size, uint64_t sp)
{
	switch (random_below(seed, 8)) {
	case 0:
		return random_next(seed);
	case 1:
	case 2:
		return sp + UINT64_C(8) * random_below(seed, 128);
	default:
		return code + random_below(seed, code_size);
	}
}

static void unwind_garbage(struct subject *subject, uint64_t code, uint32_t code_size, int rounds,
			   uint64_t *seed)
{
	const uint64_t sp = 0x7ff000000000;
	while (rounds--) {
		size_t words = 1 + random_below(seed, 128);
		AUTO_FREE uint64_t *stack = xcalloc(words, sizeof(*stack));
		for (size_t i = 0; i < words; i++)
			stack[i] = plausible_word(seed, code, code_size, sp);
		unwind_set_registers(subject->registers, code + random_below(seed, code_size), sp,
				     plausible_word(seed, code, code_size, sp));
		subject->stack = (struct stack_copy){ subject->registers, stack,
						      words * 8 - random_below(seed, 9) };
		unwind(subject);
		assert_in_range(subject->count, 1, MAX_FRAMES);
		for (size_t i = 1; i < subject->count; i++) {
			uint64_t slot = subject->frames[i].return_slot;
			assert_non_null(subject->frames[i].dso);
			if (slot)
				assert_in_range(slot, sp, sp + subject->stack.size - 8);
		}
	}
}

static void test_garbage_stacks(void **state)
{
	struct subject *subject = *state;
	uint64_t seed = 1;
	run_to_breakpoint(subject, DYNAMIC, "signal");
	const struct frame *in_libc = &subject->frames[2];
	unwind_garbage(subject, in_libc->return_address - in_libc->offset, 1536 * KIB, 5000, &seed);
}

static void test_full_cache_is_emptied(void **state)
{
	struct subject *subject = *state;
	run_to_breakpoint(subject, DYNAMIC, "signal");
	address_space_map(
		subject->space, 0,
		&(struct mapping){ .start = 0x10000, .size = MIB, .path = FIXTURES "absent" });
	for (uint64_t pc = 0x10000; pc < 0x10000 + MAX_CACHED_RULES; pc++)
		assert_non_null(rule_cache_find(subject->space, pc, false));
	assert_in_range(subject->unwinder->rules->rules.count, 1, MAX_FRAMES);
	unwind(subject);
	assert_stack(subject, UNWIND_WHOLE, "leaf handler - on_signal main -");
}

static void test_damaged_files(void **state)
{
	struct subject *subject = *state;
	const struct mapping mapping = { .start = 0x10000, .size = 0x3000, .path = FIXTURES "bad" };
	uint64_t seed = 2;
	for (int i = 0; i < 400; i++) {
		copy_with_damage(i % 2 ? DYNAMIC : FIXTURES "unwind_debug_frame", mapping.path,
				 &seed);
		struct subject *fresh;
		set_up((void **)&fresh);
		address_space_map(fresh->space, 0, &mapping);
		unwind_garbage(fresh, mapping.start + 0x1000, 0x700, 30, &seed);
		tear_down((void **)&fresh);
	}

	copy_file(DYNAMIC, mapping.path);
	address_space_map(subject->space, 0, &mapping);
	unwind_garbage(subject, mapping.start + 0x1000, 0x700, 1, &seed);
	assert_return_code(truncate(mapping.path, 0), 0);
	unwind_garbage(subject, mapping.start + 0x1000, 0x700, 100, &seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_dynamic_program, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_static_program, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_debug_frame, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_stripped_go_program, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_program_without_section_headers, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_bad_cfi, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_return_slots, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_limits, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_full_cache_is_emptied, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_garbage_stacks, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_damaged_files, set_up, tear_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
