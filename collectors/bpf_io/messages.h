/* What the BPF program and the writer agree on. It is compiled for both, so it needs no libc. */
#pragma once

#include <linux/types.h>

#define SYSCALL_LIMIT 512
#define MESSAGE_PATH_SIZE 4096
#define MESSAGE_RING_SIZE (16 << 20)

enum syscall_trait {
	TRAIT_CREATES = 1 << 0,	     /**< The result is a new descriptor. */
	TRAIT_CREATES_PAIR = 1 << 1, /**< The buffer receives two. */
	TRAIT_DUPLICATES = 1 << 2,
	TRAIT_CLOSES = 1 << 3,
	TRAIT_CLOSES_MANY = 1 << 4,
	TRAIT_VECTOR = 1 << 5,	 /**< The buffer holds struct iovec, and count says how many. */
	TRAIT_MESSAGE = 1 << 6,	 /**< It is a struct msghdr. */
	TRAIT_MESSAGES = 1 << 7, /**< It holds struct mmsghdr, and the result says how many. */
	TRAIT_MAPS = 1 << 8,
	TRAIT_CONTROLS = 1 << 9,
	TRAIT_COPIES = 1 << 10, /**< Offsets are given by pointer. */
	TRAIT_CHANGES_FOLDER = 1 << 11,
};

/** Which argument holds what, counted from 1; 0 for none. */
struct syscall_signature {
	__u16 call; /**< The enum io_call plus 1; 0 if the system call is not recorded. */
	__u16 traits;
	__u8 fd, path, offset;
	__u8 second_fd, second_path, second_offset;
	__u8 buffer, count, flags;
};

struct probe_settings {
	__u32 pid_namespace; /**< The writer's, in which all ids are given. */
	__u32 is_first_namespace;
	struct syscall_signature signatures[SYSCALL_LIMIT];
};

/** A process of the run. */
struct traced_process {
	__u64 epoch; /**< Changes when its descriptors must be described anew. */
	__u32 parent;
	__u8 recorded; /**< Otherwise the library does that. */
	__u8 announced;
};

enum message_kind {
	MESSAGE_PROCESS, /**< Recording starts. fd: the parent. The name is the task's. */
	MESSAGE_BEGIN,
	MESSAGE_END,
	MESSAGE_DESCRIPTOR,
	MESSAGE_CREATED,
};

struct message {
	__u64 time; /**< On CLOCK_MONOTONIC. */
	__u64 caller;
	/** As in struct io_record. For a descriptor, its inode and its position. */
	__s64 value, offset;
	__s64 second_offset; /**< For a descriptor, the magic number of its file system. */
	__s32 pid, tid, fd, flags;
	__u16 kind, call;
	__u16 parts_size, name_size;
	/** The parts of a path, last first, then a name. Each ends with a zero. */
	char text[];
};
