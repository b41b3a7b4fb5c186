/* The part of the BPF program that knows which processes to record. */
#pragma once

#include <linux/auxvec.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collectors/bpf_io/kernel.bpf.h"
#include "collectors/bpf_io/messages.h"

#define MAX_NAMESPACE_DEPTH 32
#define MAX_AUXILIARY_ENTRIES 24
#define MAX_VARIABLES (1 << 20)
#define VARIABLE_SIZE 4096

const volatile struct probe_settings settings;
__u64 dropped_messages;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 15);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, struct traced_process);
} processes SEC(".maps");

struct search {
	__u64 next, end;
	__u8 found; /**< Not a bool: the verifier must see a callback's result cut to one bit. */
	char variable[VARIABLE_SIZE + sizeof(__u64)];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct search);
} searches SEC(".maps");

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* Functions that are not static are verified once, not at each call, but take only numbers. */

/** @return The task's id in the writer's namespace, or 0. */
__noinline __u32 visible_id(__u64 task)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	for (__u64 level = 0; level <= MAX_NAMESPACE_DEPTH && level <= deepest; level++) {
		struct upid *id = (void *)((char *)pid + bpf_core_field_offset(pid->numbers) +
					   level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return (__u32)BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline __u32 current_pid(void)
{
	if (settings.is_first_namespace)
		return (__u32)(bpf_get_current_pid_tgid() >> 32);
	struct task_struct *task = current_task();
	return visible_id((__u64)BPF_CORE_READ(task, group_leader));
}

static __always_inline __u32 current_tid(void)
{
	return settings.is_first_namespace ? (__u32)bpf_get_current_pid_tgid()
					   : visible_id(bpf_get_current_task());
}

static __always_inline struct traced_process *current_process(void)
{
	__u32 pid = current_pid();
	return bpf_map_lookup_elem(&processes, &pid);
}

/** The compiler would call memcmp, which the kernel does not offer. */
static __always_inline bool starts_with_word(const char *text, const char word[static 8])
{
	__u64 found, wanted;
	__builtin_memcpy(&found, text, sizeof(found));
	__builtin_memcpy(&wanted, word, sizeof(wanted));
	return found == wanted;
}

static long find_library_name(__u32 index, struct search **context)
{
	struct search *search = *context;
	if (!starts_with_word(search->variable + (index & (VARIABLE_SIZE - 1)), "liblo2s_"))
		return 0;
	search->found = true;
	return 1;
}

static long check_variable(__u32 index, struct search **context)
{
	(void)index;
	struct search *search = *context;
	long size = bpf_probe_read_user_str(search->variable, VARIABLE_SIZE, (void *)search->next);
	if (size <= 0 || search->next >= search->end)
		return 1;
	search->next += (__u64)size;
	if (size > 11 && starts_with_word(search->variable, "LD_PRELO") &&
	    starts_with_word(search->variable + 3, "PRELOAD="))
		bpf_loop((__u32)size - 8, find_library_name, &search, 0);
	return search->found & 1;
}

/** Whether the new image has a loader, and that will heed an LD_PRELOAD with our library. */
static __always_inline bool expects_library(struct mm_struct *mm)
{
	bool has_loader = false;
	for (__u64 i = 0; i < MAX_AUXILIARY_ENTRIES; i++) {
		__u64 entry[2];
		bpf_probe_read_kernel(entry, sizeof(entry),
				      (char *)mm + bpf_core_field_offset(mm->saved_auxv) +
					      i * sizeof(entry));
		if (entry[0] == AT_NULL)
			break;
		if (entry[0] == AT_SECURE && entry[1])
			return false;
		if (entry[0] == AT_BASE && entry[1])
			has_loader = true;
	}
	struct search *search = bpf_map_lookup_elem(&searches, &(__u32){ 0 });
	if (!has_loader || !search)
		return false;
	search->next = BPF_CORE_READ(mm, env_start);
	search->end = BPF_CORE_READ(mm, env_end);
	search->found = false;
	bpf_loop(MAX_VARIABLES, check_variable, &search, 0);
	return search->found;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *context)
{
	(void)context;
	struct traced_process *process = current_process();
	struct task_struct *task = current_task();
	if (!process)
		return 0;
	process->epoch = bpf_ktime_get_ns();
	process->announced = false;
	process->recorded = !expects_library(BPF_CORE_READ(task, mm));
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	const struct traced_process *parent = current_process();
	struct task_struct *task = (struct task_struct *)context->args[1];
	if (!parent || BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid))
		return 0;
	struct traced_process child = { 0 };
	child.epoch = bpf_ktime_get_ns();
	child.parent = current_pid();
	child.recorded = parent->recorded;
	__u32 pid = visible_id((__u64)task);
	if (pid && bpf_map_update_elem(&processes, &pid, &child, BPF_ANY))
		__sync_fetch_and_add(&dropped_messages, 1);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(void *context)
{
	(void)context;
	__u32 pid = current_pid();
	struct task_struct *task = current_task();
	if (!BPF_CORE_READ(task, signal, live.counter))
		bpf_map_delete_elem(&processes, &pid);
	return 0;
}
