/* The BPF program: reports the I/O system calls of the run's processes that have no library. */
#include <linux/fcntl.h>
#include <linux/mman.h>

#include "collectors/bpf_io/processes.bpf.h"

#define MAX_VECTOR 1024
#define NAME_SIZE 256
#define TASK_NAME_SIZE 16
#define NO_OFFSET (-1)

/* Places in the program's structs. */
#define IOVEC_LENGTH 8
#define IOVEC_SIZE 16
#define MSGHDR_VECTOR 16
#define MSGHDR_COUNT 24
#define MMSGHDR_LENGTH 56
#define MMSGHDR_SIZE 64

/* The kernel lends the helpers that read its memory only to programs that say this. */
char program_license[] SEC("license") = "Dual BSD/GPL";

/** One program may preempt the other, so each has scratch memory of its own on each CPU. */
enum side {
	ENTERING,
	LEAVING,
};

struct scratch {
	struct syscall_signature signature;
	__u64 arguments[8]; /**< From 1. */
	__u64 epoch;
	struct dentry *dentry, *root;
	struct mount *mount, *root_mount;
	bool reached_root;
	__u64 address, stride, sum;
	struct message message;
	char room[2 * MESSAGE_PATH_SIZE + NAME_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, MESSAGE_RING_SIZE);
} messages SEC(".maps");

/** From a process and a descriptor to a fingerprint of the file that the writer has heard of. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 13);
	__type(key, __u64);
	__type(value, __u64);
} described SEC(".maps");

/** From a thread to the start of its call, if the path's page was not present then. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 12);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __s32);
	__type(value, __u64);
} postponed SEC(".maps");

static __always_inline __u64 argument(const struct scratch *scratch, __u8 position)
{
	return scratch->arguments[position & 7];
}

static __always_inline __u64 descriptor_key(const struct scratch *scratch, int fd)
{
	return (__u64)scratch->message.pid << 32 | (__u32)fd;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline bool send(struct scratch *scratch, enum message_kind kind)
{
	struct message *message = &scratch->message;
	message->kind = (__u16)kind;
	__u64 size = (__u64)message->parts_size + message->name_size;
	/* A wake-up for each would cost more than the call. */
	bool filling = bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) > MESSAGE_RING_SIZE / 16;
	bool sent = size <= sizeof(scratch->room) &&
		    !bpf_ringbuf_output(&messages, message, sizeof(*message) + size,
					filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	if (!sent)
		__sync_fetch_and_add(&dropped_messages, 1);
	message->parts_size = message->name_size = 0;
	return sent;
}

static long add_parent(__u32 step, struct scratch **context)
{
	(void)step;
	struct scratch *scratch = *context;
	struct dentry *dentry = scratch->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct mount *mount = scratch->mount;
	scratch->reached_root = dentry == scratch->root && mount == scratch->root_mount;
	if (scratch->reached_root)
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		scratch->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		scratch->mount = BPF_CORE_READ(mount, mnt_parent);
		scratch->reached_root = scratch->mount == mount;
		return scratch->reached_root;
	}
	__u64 used = scratch->message.parts_size;
	if (used >= MESSAGE_PATH_SIZE)
		return 1;
	long size = bpf_probe_read_kernel_str(scratch->room + used, NAME_SIZE,
					      BPF_CORE_READ(dentry, d_name.name));
	if (size <= 0)
		return 1;
	scratch->message.parts_size = (__u16)(used + (__u64)size);
	scratch->dentry = parent;
	scratch->reached_root = parent == dentry;
	return scratch->reached_root;
}

/** Puts the parts of a struct path into the message: none if it is too long, "" for the root. */
__noinline int write_parts(__u32 side, __u64 address)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	struct path *path = (struct path *)address;
	struct task_struct *task = current_task();
	if (!scratch)
		return 0;
	scratch->dentry = BPF_CORE_READ(path, dentry);
	scratch->mount = (void *)((char *)BPF_CORE_READ(path, mnt) -
				  bpf_core_field_offset(struct mount, mnt));
	scratch->root = BPF_CORE_READ(task, fs, root.dentry);
	scratch->root_mount = (void *)((char *)BPF_CORE_READ(task, fs, root.mnt) -
				       bpf_core_field_offset(struct mount, mnt));
	scratch->room[0] = '\0';
	bpf_loop(MESSAGE_PATH_SIZE, add_parent, &scratch, 0);
	if (!scratch->reached_root)
		scratch->message.parts_size = 0;
	else if (!scratch->message.parts_size)
		scratch->message.parts_size = 1;
	return 0;
}

enum descriptor_state {
	MAY_BE_KNOWN,
	IS_NEW,
	IS_DUPLICATE, /**< The writer works it out. */
};

__noinline int describe(__u32 side, int fd, enum descriptor_state descriptor_state)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	struct task_struct *task = current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	if (!scratch || (__u32)fd >= BPF_CORE_READ(table, max_fds))
		return 0;
	struct file *file;
	bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + (__u32)fd);
	if (!file)
		return 0;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 key = descriptor_key(scratch, fd);
	__u64 fingerprint = scratch->epoch + (__u64)file + ((__u64)inode << 20);
	const __u64 *known = bpf_map_lookup_elem(&described, &key);
	if (descriptor_state == MAY_BE_KNOWN && known && *known == fingerprint)
		return 0;
	if (descriptor_state != IS_DUPLICATE) {
		struct message *message = &scratch->message;
		__u64 closing;
		bpf_probe_read_kernel(&closing, sizeof(closing),
				      BPF_CORE_READ(table, close_on_exec) + (__u32)fd / 64);
		message->fd = fd;
		message->flags = (int)((BPF_CORE_READ(file, f_flags) & ~(__u32)O_CLOEXEC) |
				       (closing >> (fd & 63) & 1) * O_CLOEXEC);
		/* The kernel forgets these once the file is open. */
		if (descriptor_state == IS_NEW)
			message->flags |= (int)(argument(scratch, scratch->signature.flags) &
						(O_CREAT | O_EXCL | O_TRUNC));
		message->value = (__s64)BPF_CORE_READ(inode, i_ino);
		message->second_offset = (__s64)BPF_CORE_READ(inode, i_sb, s_magic);
		message->offset = BPF_CORE_READ(file, f_mode) & MODE_SEEKS
					  ? BPF_CORE_READ(file, f_pos)
					  : NO_OFFSET;
		write_parts(side, (__u64)file + bpf_core_field_offset(file->f_path));
		if (!send(scratch,
			  descriptor_state == IS_NEW ? MESSAGE_CREATED : MESSAGE_DESCRIPTOR))
			return 0;
	}
	bpf_map_update_elem(&described, &key, &fingerprint, BPF_ANY);
	return 0;
}

static long add_length(__u32 index, struct scratch **context)
{
	struct scratch *scratch = *context;
	scratch->sum += (__u32)user_word(scratch->address + index * scratch->stride);
	return 0;
}

__noinline __s64 sum_lengths(__u32 side, __u64 first, __u64 stride, __u64 count)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	if (!scratch || count > MAX_VECTOR)
		return 0;
	scratch->address = first;
	scratch->stride = stride;
	scratch->sum = 0;
	bpf_loop((__u32)count, add_length, &scratch, 0);
	return (__s64)scratch->sum;
}

__noinline __s64 bytes_asked_for(__u32 side)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	if (!scratch)
		return 0;
	__u64 buffer = argument(scratch, scratch->signature.buffer);
	__u64 count = argument(scratch, scratch->signature.count);
	if (scratch->signature.traits & TRAIT_MESSAGE)
		return sum_lengths(side, user_word(buffer + MSGHDR_VECTOR) + IOVEC_LENGTH,
				   IOVEC_SIZE, user_word(buffer + MSGHDR_COUNT));
	if (scratch->signature.traits & TRAIT_VECTOR)
		return sum_lengths(side, buffer + IOVEC_LENGTH, IOVEC_SIZE, count);
	return (__s64)count;
}

__noinline __s64 offset_at(__u32 side, __u32 position)
{
	const struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	if (!scratch || !position)
		return NO_OFFSET;
	__u64 value = argument(scratch, (__u8)position);
	if (!(scratch->signature.traits & TRAIT_COPIES))
		return (__s64)value;
	return value ? (__s64)user_word(value) : NO_OFFSET;
}

/** Puts a call's descriptor and path into the message. @return 0 if the path cannot be read. */
__noinline int write_subject(__u32 side, __u32 fd_position, __u64 path)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	if (!scratch)
		return 0;
	struct message *message = &scratch->message;
	message->fd = fd_position ? (int)argument(scratch, (__u8)fd_position) : AT_FDCWD;
	if (!path)
		return 1;
	char first;
	if (bpf_probe_read_user(&first, 1, (void *)path))
		return 0;
	struct task_struct *task = current_task();
	if (first && first != '/' && message->fd == AT_FDCWD)
		write_parts(side, (__u64)BPF_CORE_READ(task, fs) +
					  bpf_core_field_offset(struct fs_struct, pwd));
	__u64 used = message->parts_size;
	long size = used <= MESSAGE_PATH_SIZE + NAME_SIZE
			    ? bpf_probe_read_user_str(scratch->room + used, MESSAGE_PATH_SIZE,
						      (void *)path)
			    : 0;
	if (size > 0)
		message->name_size = (__u16)size;
	else
		message->parts_size = 0;
	return size > 0;
}

__noinline int send_call(__u32 side, enum message_kind kind, __s64 value)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	if (!scratch)
		return 0;
	const struct syscall_signature *signature = &scratch->signature;
	struct message *message = &scratch->message;
	message->value = value;
	message->offset = offset_at(side, signature->offset);
	message->second_offset = offset_at(side, signature->second_offset);
	message->flags =
		(int)argument(scratch, signature->traits & TRAIT_COPIES ? signature->second_fd
									: signature->flags);
	return send(scratch, kind);
}

/** Notes the call in the scratch memory, and describes its descriptors. @return NULL to ignore it.
 */
static __always_inline struct scratch *prepare(__u32 side, struct pt_regs *registers)
{
	struct traced_process *process = current_process();
	if (!process || !process->recorded)
		return NULL;
	struct task_struct *task = current_task();
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &side);
	__u64 number = (__u64)BPF_CORE_READ(registers, CALL_NUMBER);
	if (!scratch || number >= SYSCALL_LIMIT || IS_IN_32_BIT_CALL(task))
		return NULL;
	scratch->signature = ((const struct syscall_signature *)settings.signatures)[number];
	if (!scratch->signature.call && process->announced)
		return NULL;
	struct message *message = &scratch->message;
	message->time = bpf_ktime_get_ns();
	message->pid = (__s32)current_pid();
	message->tid = (__s32)current_tid();
	if (!process->announced) {
		message->fd = (__s32)process->parent;
		message->name_size = TASK_NAME_SIZE;
		bpf_get_current_comm(scratch->room, TASK_NAME_SIZE);
		process->announced = send(scratch, MESSAGE_PROCESS);
	}
	if (!scratch->signature.call)
		return NULL;
	message->call = scratch->signature.call - 1;
	message->caller = BPF_CORE_READ(registers, CALL_ADDRESS);
	scratch->arguments[1] = BPF_CORE_READ(registers, CALL_ARGUMENT_1);
	scratch->arguments[2] = BPF_CORE_READ(registers, CALL_ARGUMENT_2);
	scratch->arguments[3] = BPF_CORE_READ(registers, CALL_ARGUMENT_3);
	scratch->arguments[4] = BPF_CORE_READ(registers, CALL_ARGUMENT_4);
	scratch->arguments[5] = BPF_CORE_READ(registers, CALL_ARGUMENT_5);
	scratch->arguments[6] = BPF_CORE_READ(registers, CALL_ARGUMENT_6);
	if (scratch->signature.traits & TRAIT_MAPS && scratch->arguments[4] & MAP_ANONYMOUS)
		return NULL;
	if (scratch->signature.traits & TRAIT_CLOSES_MANY && side == LEAVING)
		process->epoch = message->time;
	scratch->epoch = process->epoch;
	/* At the end too, for a call that was waiting when the recording began. */
	if (scratch->signature.fd &&
	    !(scratch->signature.traits & (TRAIT_CLOSES | TRAIT_CLOSES_MANY)))
		describe(side, (int)argument(scratch, scratch->signature.fd), MAY_BE_KNOWN);
	if (scratch->signature.second_fd)
		describe(side, (int)argument(scratch, scratch->signature.second_fd), MAY_BE_KNOWN);
	return scratch;
}

SEC("raw_tp/sys_enter")
int on_enter(struct bpf_raw_tracepoint_args *context)
{
	struct scratch *scratch = prepare(ENTERING, (struct pt_regs *)context->args[0]);
	if (!scratch)
		return 0;
	const struct syscall_signature *signature = &scratch->signature;
	if (write_subject(ENTERING, signature->fd, argument(scratch, signature->path)))
		send_call(ENTERING, MESSAGE_BEGIN, bytes_asked_for(ENTERING));
	else
		bpf_map_update_elem(&postponed, &scratch->message.tid, &scratch->message.time,
				    BPF_ANY);
	__u64 key = descriptor_key(scratch, scratch->message.fd);
	if (signature->traits & TRAIT_CLOSES)
		bpf_map_delete_elem(&described, &key);
	return 0;
}

static __always_inline void send_postponed_begin(struct scratch *scratch, __s64 result)
{
	struct message *message = &scratch->message;
	const __u64 *start = bpf_map_lookup_elem(&postponed, &message->tid);
	if (!start)
		return;
	__u64 now = message->time;
	message->time = *start;
	bpf_map_delete_elem(&postponed, &message->tid);
	write_subject(LEAVING, scratch->signature.fd, argument(scratch, scratch->signature.path));
	/* The working folder is the new one by now. */
	if (scratch->signature.traits & TRAIT_CHANGES_FOLDER && !result && message->parts_size)
		message->name_size = 0;
	send_call(LEAVING, MESSAGE_BEGIN, 0);
	message->time = now;
}

__noinline int describe_result(__s64 result)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &(__u32){ LEAVING });
	if (!scratch)
		return 0;
	__u16 traits = scratch->signature.traits;
	int command = (int)scratch->arguments[2];
	if (traits & TRAIT_CREATES) {
		describe(LEAVING, (int)result, IS_NEW);
	} else if (traits & TRAIT_CREATES_PAIR) {
		__u64 pair = user_word(argument(scratch, scratch->signature.buffer));
		describe(LEAVING, (int)pair, IS_NEW);
		describe(LEAVING, (int)(pair >> 32), IS_NEW);
	} else if (traits & TRAIT_DUPLICATES ||
		   (traits & TRAIT_CONTROLS &&
		    (command == F_DUPFD || command == F_DUPFD_CLOEXEC))) {
		describe(LEAVING, (int)result, IS_DUPLICATE);
	}
	return 0;
}

SEC("raw_tp/sys_exit")
int on_leave(struct bpf_raw_tracepoint_args *context)
{
	struct scratch *scratch = prepare(LEAVING, (struct pt_regs *)context->args[0]);
	if (!scratch)
		return 0;
	const struct syscall_signature *signature = &scratch->signature;
	__s64 result = (__s64)context->args[1];
	if (signature->path)
		send_postponed_begin(scratch, result);
	if (result >= 0)
		describe_result(result);
	if (result > 0 && signature->traits & TRAIT_MESSAGES)
		result = sum_lengths(LEAVING, argument(scratch, signature->buffer) + MMSGHDR_LENGTH,
				     MMSGHDR_SIZE, (__u64)result);
	write_subject(LEAVING, signature->second_path ? signature->second_fd : signature->fd,
		      argument(scratch, signature->second_path));
	send_call(LEAVING, MESSAGE_END, result);
	return 0;
}
