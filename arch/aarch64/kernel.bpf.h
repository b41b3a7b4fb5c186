/* Include collectors/bpf_io/kernel.bpf.h instead. arch/x86_64/kernel.bpf.h explains the names. */
#pragma once

struct pt_regs {
	__u64 regs[31], pc, orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
};

#define CALL_NUMBER syscallno
#define CALL_ADDRESS pc
#define CALL_ARGUMENT_1 orig_x0
#define CALL_ARGUMENT_2 regs[1]
#define CALL_ARGUMENT_3 regs[2]
#define CALL_ARGUMENT_4 regs[3]
#define CALL_ARGUMENT_5 regs[4]
#define CALL_ARGUMENT_6 regs[5]

#define IS_IN_32_BIT_CALL(task) (BPF_CORE_READ(task, thread_info.flags) & 1 << 22)
