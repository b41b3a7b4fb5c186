#include "preload/interpose/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "preload/interpose/real.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/readable.h"
#include "preload/runtime/start.h"

/* Tests of unknown values are followed both ways; these bound the stack and the time for that. */
#define MAX_OPEN_BRANCHES 32
#define MAX_STEPS (4 * BPF_MAXINSNS)

/* The linker gathers the number of each sys() between these two. */
extern const uint32_t first_call[] __asm__("__start_system_calls");
extern const uint32_t calls_end[] __asm__("__stop_system_calls");

DECLARE_REAL(prctl);

/** One way through a filter. */
struct branch {
	uint32_t next;
	uint32_t accumulator;
	bool known;
};

static bool verdict_is_harmless(uint32_t verdict, uint32_t call)
{
	uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
	bool may_fail = call == SYS_perf_event_open || call == SYS_socket || call == SYS_connect ||
			call == SYS_get_robust_list;
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	       (action == SECCOMP_RET_ERRNO && verdict & SECCOMP_RET_DATA && may_fail);
}

static void compute(struct branch *branch, const struct sock_filter *step, uint32_t call)
{
	bool loads = step->code == (BPF_LD | BPF_W | BPF_ABS);
	if (loads && step->k == offsetof(struct seccomp_data, nr)) {
		branch->accumulator = call;
		branch->known = true;
	} else if (loads && step->k == offsetof(struct seccomp_data, arch)) {
		branch->accumulator = ARCH_SECCOMP_ID;
		branch->known = true;
	} else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
		branch->accumulator &= step->k;
	} else {
		branch->known = false;
	}
}

static bool condition_holds(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	case BPF_JGE:
		return value >= step->k;
	default:
		return value & step->k;
	}
}

static bool call_is_harmless(const struct sock_filter *code, size_t length, uint32_t call)
{
	struct branch branches[MAX_OPEN_BRANCHES] = { 0 };
	size_t open = 1;
	for (size_t steps = 0; open && steps < MAX_STEPS; steps++) {
		struct branch *branch = &branches[open - 1];
		if (branch->next >= length)
			return false;
		const struct sock_filter *step = &code[branch->next++];
		if (BPF_CLASS(step->code) == BPF_RET) {
			if (BPF_RVAL(step->code) != BPF_K || !verdict_is_harmless(step->k, call))
				return false;
			open--;
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			compute(branch, step, call);
		} else if (BPF_OP(step->code) == BPF_JA) {
			branch->next += step->k;
		} else if (branch->known && BPF_SRC(step->code) == BPF_K) {
			branch->next +=
				condition_holds(step, branch->accumulator) ? step->jt : step->jf;
		} else if (open < MAX_OPEN_BRANCHES) {
			branches[open] = *branch;
			branches[open++].next += step->jt;
			branch->next += step->jf;
		} else {
			return false;
		}
	}
	return !open;
}

/** Whether the library can go on under it, whatever arguments it passes. If in doubt, no. */
static bool seccomp_filter_is_harmless(const struct sock_filter *code, size_t length)
{
	size_t count = ((uintptr_t)calls_end - (uintptr_t)first_call) / sizeof(*first_call);
	for (size_t i = 0; i < count; i++) {
		if (!call_is_harmless(code, length, first_call[i]))
			return false;
	}
	static const uint32_t for_metrics[] = { KERNEL_METRIC_CALLS };
	for (size_t i = 0; library.settings.kernel.mask && i < COUNT_OF(for_metrics); i++) {
		if (!call_is_harmless(code, length, for_metrics[i]))
			return false;
	}
	return true;
}

/** Libraries probe for seccomp with calls that the kernel must refuse. */
static bool would_harm(const struct sock_fprog *filter)
{
	if (!memory_is_readable(filter, sizeof(*filter)) || filter->len > BPF_MAXINSNS ||
	    !memory_is_readable(filter->filter, filter->len * sizeof(*filter->filter)))
		return false;
	return !seccomp_filter_is_harmless(filter->filter, filter->len);
}

void before_seccomp(unsigned operation, unsigned flags, unsigned long filter)
{
	bool strict = operation == SECCOMP_SET_MODE_STRICT && !flags;
	if (!strict && operation != SECCOMP_SET_MODE_FILTER)
		return;
	/* This starts the library, which a filter might forbid later. */
	recording(DOMAIN_THREADS);
	if (library.passive || !(strict || would_harm((const struct sock_fprog *)filter)))
		return;
	library_turn_passive_across_exec();
	/* The filter may be for all threads, and some may still be starting. */
	for (size_t i = 0; library.process && i < THREAD_STARTS; i++) {
		while (library.process->thread_starts[i].pending)
			futex_wait(&library.process->thread_starts[i].pending, 1, NS_PER_MS);
	}
}

void before_prctl(int option, unsigned long mode, unsigned long argument)
{
	if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
		before_seccomp(SECCOMP_SET_MODE_STRICT, 0, 0);
	else if (option == PR_SET_SECCOMP)
		before_seccomp(SECCOMP_SET_MODE_FILTER, 0, argument);
	if (option == PR_SET_PTRACER && recording(DOMAIN_THREADS))
		library.shm->program_sets_ptracer = true;
	/* The vDSO reads the time stamp counter. */
	if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV && recording(DOMAIN_THREADS)) {
		library.settings.uses_tsc = false;
		library.clock_gettime = clock_gettime_by_syscall;
	}
}

EXPORT int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, unsigned long);
	va_end(rest);
	before_prctl(option, arguments[0], arguments[1]);
	return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
