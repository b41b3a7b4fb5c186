/* Include collectors/bpf_io/kernel.bpf.h instead. Where the kernel keeps a system call. */
#pragma once

struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, orig_ax, ip;
};

struct thread_info {
	__u32 status;
};

/* Fields of struct pt_regs. The arguments must still be there when the call returns. */
#define CALL_NUMBER orig_ax
#define CALL_ADDRESS ip
#define CALL_ARGUMENT_1 di
#define CALL_ARGUMENT_2 si
#define CALL_ARGUMENT_3 dx
#define CALL_ARGUMENT_4 r10
#define CALL_ARGUMENT_5 r8
#define CALL_ARGUMENT_6 r9

/** Such a call goes by other numbers. */
#define IS_IN_32_BIT_CALL(task) (BPF_CORE_READ(task, thread_info.status) & 2)
