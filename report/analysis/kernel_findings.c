/* Page faults and system calls that a program can do without. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/wait_reasons.h"
#include "report/analysis/kernel_time.h"
#include "report/analysis/waits/waits.h"

/** After each fork, the parent's pages fault again although it has given none back. */
#define MANY_CHILDREN 3

struct state {
	struct run *run;
};

static const struct finding_kind refault_kind = {
	.name = "page_faults",
	.title = "Repeated page faults",
	.advice = "Allocate once, outside the loop, and reuse the memory. Or make malloc keep it: "
		  "set "
		  "MALLOC_TRIM_THRESHOLD_=100000000000 and MALLOC_MMAP_MAX_=0.",
};

static const struct finding_kind mapped_file_kind = {
	.name = "page_faults",
	.title = "Page faults in a mapped file",
	.advice = "Map the file once and keep it mapped, with MAP_POPULATE if all of it is read. "
		  "Write it with write instead.",
};

static const struct finding_kind major_faults_kind = {
	.name = "page_faults",
	.title = "Waiting for pages from storage",
	.advice = "Have the file read ahead, with MAP_POPULATE or madvise(MADV_WILLNEED), or keep "
		  "it in /dev/shm. If the node swaps, use less memory.",
};

static const struct finding_kind system_calls_kind = {
	.name = "system_calls",
	.title = "Time in system calls",
	.advice = "Make these calls less often: keep their result, or do more in each.",
};

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

static bool is_one_of_calls(const struct run *run, uint32_t context, bool gives_back)
{
	static const char *const memory_calls[] = { "*free",  "*alloc", "*memalign", "*munmap",
						    "*mmap*", "*brk",	"*madvise",  "*mremap" };
	/* A thread that makes these has nothing better to do. */
	static const char *const waiting_calls[] = { "*sched_yield", "*sleep*", "*poll*",
						     "*select*",     "*wait*",	"*join*" };
	const char *call = library_call_at(run, context);
	if (gives_back)
		return matches_any(call, memory_calls, COUNT_OF(memory_calls));
	return matches_any(call, waiting_calls, COUNT_OF(waiting_calls)) ||
	       is_in_lock_function(run, context);
}

static bool has_many_children(const struct trace *trace)
{
	size_t children = 0;
	array_for_each (process, &trace->processes)
		children += process->creator != NONE && !process->is_accelerator;
	return children >= MANY_CHILDREN;
}

static uint64_t amount_at(const context_amounts *amounts, uint32_t context)
{
	return context < amounts->count ? amounts->items[context] : 0;
}

/** @return Whether the calls that take and give back memory are a part of this finding. */
static bool find_refaults(struct run *run, const struct kernel_times *times)
{
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &times->wall[CAUSE_REFAULT]);
	uint64_t calls = 0, faulting = sum_of_lines(&lines);
	const context_amounts *called = &times->wall[CAUSE_SYSTEM_CALL];
	for (uint32_t i = 0; i < called->count; i++)
		calls += called->items[i] && is_one_of_calls(run, i, true) ? called->items[i] : 0;
	if (!lines.count || (!calls && has_many_children(run->trace)))
		return false;
	array_for_each (line, &lines)
		line->amount += scale(min_u64(calls, faulting), ratio(line->amount, faulting, 0));
	size_t before = run->findings.count;
	AUTO_FREE char *evidence =
		xasprintf("The program gives memory back to the kernel and takes it again: about "
			  "%s page faults are at addresses that have faulted before.",
			  say_count(times->faults[CAUSE_REFAULT] / 1000 * 1000).text);
	add_finding_of_lines(run, &refault_kind, &lines, evidence);
	return run->findings.count > before;
}

/** @return NULL if no fault in a file was sampled, or if they are those of loading a library. */
static const char *most_faulted_file(const struct run *run, const context_amounts *faults)
{
	uint32_t file = 0;
	for (uint32_t i = 0; i < faults->count; i++)
		file = faults->items[i] > faults->items[file] ? i : file;
	const char *path = faults->count ? run->trace->files.items[file].path : NULL;
	return path && !strstr(base_name(path), ".so") ? path : NULL;
}

static void find_mapped_files(struct run *run, const struct kernel_times *times)
{
	const char *path = most_faulted_file(run, &times->faults_by_file);
	AUTO_ARRAY context_amounts costs = { 0 };
	uint64_t faulting = 0, waiting = 0;
	for (uint32_t i = 0; path && i < times->wall[CAUSE_MAPPED_FILE].count; i++) {
		add_to_context(&costs, i, times->wall[CAUSE_MAPPED_FILE].items[i]);
		faulting += times->wall[CAUSE_MAPPED_FILE].items[i];
	}
	/* The loader's own faults have no line of the user's. */
	array_for_each (wait, waits_of(run)) {
		if (wait->reason != REASON_PAGE_FAULT || !*user_source(run, wait->context).function)
			continue;
		add_to_context(&costs, wait->context, wait->time / run->listed_threads);
		waiting += wait->time / run->listed_threads;
	}
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &costs);
	if (!path || waiting >= faulting) {
		add_finding_of_lines(run, &major_faults_kind, &lines,
				     "The program waits in page faults while the kernel reads a "
				     "mapped file, its own code or swap from storage.");
		return;
	}
	AUTO_FREE char *evidence = xasprintf(
		"The program has about %s page faults in mapped files, most of them in %s.",
		say_count(times->faults[CAUSE_MAPPED_FILE] / 1000 * 1000).text, path);
	add_finding_of_lines(run, &mapped_file_kind, &lines, evidence);
}

static void find_system_calls(struct run *run, const context_amounts *called, bool skips_memory)
{
	AUTO_ARRAY context_amounts costs = { 0 };
	uint32_t largest = NONE;
	for (uint32_t i = 0; i < called->count; i++) {
		if (!called->items[i] || is_one_of_calls(run, i, false) ||
		    (skips_memory && is_one_of_calls(run, i, true)))
			continue;
		add_to_context(&costs, i, called->items[i]);
		largest = called->items[i] > amount_at(called, largest) ? i : largest;
	}
	if (largest == NONE)
		return;
	const char *call = library_call_at(run, largest);
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &costs);
	AUTO_FREE char *evidence = xasprintf(
		"The program spends this time in system calls other than reads and writes%s%s.",
		*call ? ", most of all in " : "", call);
	add_finding_of_lines(run, &system_calls_kind, &lines, evidence);
}

static void finish(struct state *state)
{
	const struct kernel_times *times = kernel_times_of(state->run);
	if (!state->run->has_scheduling || !state->run->listed_threads)
		return;
	bool has_refaults = find_refaults(state->run, times);
	find_mapped_files(state->run, times);
	find_system_calls(state->run, &times->wall[CAUSE_SYSTEM_CALL], has_refaults);
}

const struct analysis kernel_findings_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};
