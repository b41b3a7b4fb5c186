/* The BPF program: reports the I/O system calls of the run's processes that have no library. */
#include <linux/fcntl.h>
#include <linux/mman.h>

#include "collectors/bpf_io/members.bpf.h"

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

/** One program may preempt the other, so each has a desk of its own on each CPU. */
enum side {
	ENTERING,
	LEAVING,
};

struct desk {
	struct syscall_shape shape;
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
	__type(value, struct desk);
} desks SEC(".maps");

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

static __always_inline __u64 argument(const struct desk *desk, __u8 position)
{
	return desk->arguments[position & 7];
}

static __always_inline __u64 descriptor_key(const struct desk *desk, int fd)
{
	return (__u64)desk->message.pid << 32 | (__u32)fd;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline bool send(struct desk *desk, enum message_kind kind)
{
	struct message *message = &desk->message;
	message->kind = (__u16)kind;
	__u64 size = (__u64)message->parts_size + message->name_size;
	/* A wake-up for each would cost more than the call. */
	bool filling = bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) > MESSAGE_RING_SIZE / 16;
	bool sent = size <= sizeof(desk->room) &&
		    !bpf_ringbuf_output(&messages, message, sizeof(*message) + size,
					filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	if (!sent)
		__sync_fetch_and_add(&dropped_messages, 1);
	message->parts_size = message->name_size = 0;
	return sent;
}

static long climb(__u32 step, struct desk **context)
{
	(void)step;
	struct desk *desk = *context;
	struct dentry *dentry = desk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct mount *mount = desk->mount;
	desk->reached_root = dentry == desk->root && mount == desk->root_mount;
	if (desk->reached_root)
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		desk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		desk->mount = BPF_CORE_READ(mount, mnt_parent);
		desk->reached_root = desk->mount == mount;
		return desk->reached_root;
	}
	__u64 used = desk->message.parts_size;
	if (used >= MESSAGE_PATH_SIZE)
		return 1;
	long size = bpf_probe_read_kernel_str(desk->room + used, NAME_SIZE,
					      BPF_CORE_READ(dentry, d_name.name));
	if (size <= 0)
		return 1;
	desk->message.parts_size = (__u16)(used + (__u64)size);
	desk->dentry = parent;
	desk->reached_root = parent == dentry;
	return desk->reached_root;
}

/** Puts the parts of a struct path into the message: none if it is too long, "" for the root. */
__noinline int write_parts(__u32 side, __u64 address)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	struct path *path = (struct path *)address;
	struct task_struct *task = current_task();
	if (!desk)
		return 0;
	desk->dentry = BPF_CORE_READ(path, dentry);
	desk->mount = (void *)((char *)BPF_CORE_READ(path, mnt) -
			       bpf_core_field_offset(struct mount, mnt));
	desk->root = BPF_CORE_READ(task, fs, root.dentry);
	desk->root_mount = (void *)((char *)BPF_CORE_READ(task, fs, root.mnt) -
				    bpf_core_field_offset(struct mount, mnt));
	desk->room[0] = '\0';
	bpf_loop(MESSAGE_PATH_SIZE, climb, &desk, 0);
	if (!desk->reached_root)
		desk->message.parts_size = 0;
	else if (!desk->message.parts_size)
		desk->message.parts_size = 1;
	return 0;
}

enum novelty {
	MAY_BE_KNOWN,
	IS_NEW,
	IS_DUPLICATE, /**< The writer works it out. */
};

__noinline int describe(__u32 side, int fd, enum novelty novelty)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	struct task_struct *task = current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	if (!desk || (__u32)fd >= BPF_CORE_READ(table, max_fds))
		return 0;
	struct file *file;
	bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + (__u32)fd);
	if (!file)
		return 0;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 key = descriptor_key(desk, fd);
	__u64 fingerprint = desk->epoch + (__u64)file + ((__u64)inode << 20);
	const __u64 *known = bpf_map_lookup_elem(&described, &key);
	if (novelty == MAY_BE_KNOWN && known && *known == fingerprint)
		return 0;
	if (novelty != IS_DUPLICATE) {
		struct message *message = &desk->message;
		__u64 closing;
		bpf_probe_read_kernel(&closing, sizeof(closing),
				      BPF_CORE_READ(table, close_on_exec) + (__u32)fd / 64);
		message->fd = fd;
		message->flags = (int)((BPF_CORE_READ(file, f_flags) & ~(__u32)O_CLOEXEC) |
				       (closing >> (fd & 63) & 1) * O_CLOEXEC);
		/* The kernel forgets these once the file is open. */
		if (novelty == IS_NEW)
			message->flags |= (int)(argument(desk, desk->shape.flags) &
						(O_CREAT | O_EXCL | O_TRUNC));
		message->value = (__s64)BPF_CORE_READ(inode, i_ino);
		message->second_offset = (__s64)BPF_CORE_READ(inode, i_sb, s_magic);
		message->offset = BPF_CORE_READ(file, f_mode) & MODE_SEEKS
					  ? BPF_CORE_READ(file, f_pos)
					  : NO_OFFSET;
		write_parts(side, (__u64)file + bpf_core_field_offset(file->f_path));
		if (!send(desk, novelty == IS_NEW ? MESSAGE_CREATED : MESSAGE_DESCRIPTOR))
			return 0;
	}
	bpf_map_update_elem(&described, &key, &fingerprint, BPF_ANY);
	return 0;
}

static long add_length(__u32 index, struct desk **context)
{
	struct desk *desk = *context;
	desk->sum += (__u32)user_word(desk->address + index * desk->stride);
	return 0;
}

__noinline __s64 sum_lengths(__u32 side, __u64 first, __u64 stride, __u64 count)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	if (!desk || count > MAX_VECTOR)
		return 0;
	desk->address = first;
	desk->stride = stride;
	desk->sum = 0;
	bpf_loop((__u32)count, add_length, &desk, 0);
	return (__s64)desk->sum;
}

__noinline __s64 bytes_asked_for(__u32 side)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	if (!desk)
		return 0;
	__u64 buffer = argument(desk, desk->shape.buffer);
	__u64 count = argument(desk, desk->shape.count);
	if (desk->shape.traits & TRAIT_MESSAGE)
		return sum_lengths(side, user_word(buffer + MSGHDR_VECTOR) + IOVEC_LENGTH,
				   IOVEC_SIZE, user_word(buffer + MSGHDR_COUNT));
	if (desk->shape.traits & TRAIT_VECTOR)
		return sum_lengths(side, buffer + IOVEC_LENGTH, IOVEC_SIZE, count);
	return (__s64)count;
}

__noinline __s64 offset_at(__u32 side, __u32 position)
{
	const struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	if (!desk || !position)
		return NO_OFFSET;
	__u64 value = argument(desk, (__u8)position);
	if (!(desk->shape.traits & TRAIT_COPIES))
		return (__s64)value;
	return value ? (__s64)user_word(value) : NO_OFFSET;
}

/** Puts a call's descriptor and path into the message. @return 0 if the path cannot be read. */
__noinline int write_subject(__u32 side, __u32 fd_position, __u64 path)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	if (!desk)
		return 0;
	struct message *message = &desk->message;
	message->fd = fd_position ? (int)argument(desk, (__u8)fd_position) : AT_FDCWD;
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
			    ? bpf_probe_read_user_str(desk->room + used, MESSAGE_PATH_SIZE,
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
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	if (!desk)
		return 0;
	const struct syscall_shape *shape = &desk->shape;
	struct message *message = &desk->message;
	message->value = value;
	message->offset = offset_at(side, shape->offset);
	message->second_offset = offset_at(side, shape->second_offset);
	message->flags =
		(int)argument(desk, shape->traits & TRAIT_COPIES ? shape->second_fd : shape->flags);
	return send(desk, kind);
}

/** Notes the call on the desk, and describes its descriptors. @return NULL to ignore it. */
static __always_inline struct desk *prepare(__u32 side, struct pt_regs *registers)
{
	struct member *member = current_member();
	if (!member || !member->recorded)
		return NULL;
	struct task_struct *task = current_task();
	struct desk *desk = bpf_map_lookup_elem(&desks, &side);
	__u64 number = BPF_CORE_READ(registers, orig_ax);
	if (!desk || number >= SYSCALL_LIMIT ||
	    BPF_CORE_READ(task, thread_info.status) & STATUS_IN_32_BIT_CALL)
		return NULL;
	desk->shape = ((const struct syscall_shape *)settings.shapes)[number];
	if (!desk->shape.call && member->announced)
		return NULL;
	struct message *message = &desk->message;
	message->time = bpf_ktime_get_ns();
	message->pid = (__s32)current_pid();
	message->tid = (__s32)current_tid();
	if (!member->announced) {
		message->fd = (__s32)member->parent;
		message->name_size = TASK_NAME_SIZE;
		bpf_get_current_comm(desk->room, TASK_NAME_SIZE);
		member->announced = send(desk, MESSAGE_PROCESS);
	}
	if (!desk->shape.call)
		return NULL;
	message->call = desk->shape.call - 1;
	message->caller = BPF_CORE_READ(registers, ip);
	desk->arguments[1] = BPF_CORE_READ(registers, di);
	desk->arguments[2] = BPF_CORE_READ(registers, si);
	desk->arguments[3] = BPF_CORE_READ(registers, dx);
	desk->arguments[4] = BPF_CORE_READ(registers, r10);
	desk->arguments[5] = BPF_CORE_READ(registers, r8);
	desk->arguments[6] = BPF_CORE_READ(registers, r9);
	if (desk->shape.traits & TRAIT_MAPS && desk->arguments[4] & MAP_ANONYMOUS)
		return NULL;
	if (desk->shape.traits & TRAIT_CLOSES_MANY && side == LEAVING)
		member->epoch = message->time;
	desk->epoch = member->epoch;
	/* At the end too, for a call that was waiting when the recording began. */
	if (desk->shape.fd && !(desk->shape.traits & (TRAIT_CLOSES | TRAIT_CLOSES_MANY)))
		describe(side, (int)argument(desk, desk->shape.fd), MAY_BE_KNOWN);
	if (desk->shape.second_fd)
		describe(side, (int)argument(desk, desk->shape.second_fd), MAY_BE_KNOWN);
	return desk;
}

SEC("raw_tp/sys_enter")
int on_enter(struct bpf_raw_tracepoint_args *context)
{
	struct desk *desk = prepare(ENTERING, (struct pt_regs *)context->args[0]);
	if (!desk)
		return 0;
	const struct syscall_shape *shape = &desk->shape;
	if (write_subject(ENTERING, shape->fd, argument(desk, shape->path)))
		send_call(ENTERING, MESSAGE_BEGIN, bytes_asked_for(ENTERING));
	else
		bpf_map_update_elem(&postponed, &desk->message.tid, &desk->message.time, BPF_ANY);
	__u64 key = descriptor_key(desk, desk->message.fd);
	if (shape->traits & TRAIT_CLOSES)
		bpf_map_delete_elem(&described, &key);
	return 0;
}

static __always_inline void send_postponed_begin(struct desk *desk, __s64 result)
{
	struct message *message = &desk->message;
	const __u64 *start = bpf_map_lookup_elem(&postponed, &message->tid);
	if (!start)
		return;
	__u64 now = message->time;
	message->time = *start;
	bpf_map_delete_elem(&postponed, &message->tid);
	write_subject(LEAVING, desk->shape.fd, argument(desk, desk->shape.path));
	/* The working folder is the new one by now. */
	if (desk->shape.traits & TRAIT_CHANGES_FOLDER && !result && message->parts_size)
		message->name_size = 0;
	send_call(LEAVING, MESSAGE_BEGIN, 0);
	message->time = now;
}

__noinline int describe_result(__s64 result)
{
	struct desk *desk = bpf_map_lookup_elem(&desks, &(__u32){ LEAVING });
	if (!desk)
		return 0;
	__u16 traits = desk->shape.traits;
	int command = (int)desk->arguments[2];
	if (traits & TRAIT_CREATES) {
		describe(LEAVING, (int)result, IS_NEW);
	} else if (traits & TRAIT_CREATES_PAIR) {
		__u64 pair = user_word(argument(desk, desk->shape.buffer));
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
	struct desk *desk = prepare(LEAVING, (struct pt_regs *)context->args[0]);
	if (!desk)
		return 0;
	const struct syscall_shape *shape = &desk->shape;
	__s64 result = (__s64)context->args[1];
	if (shape->path)
		send_postponed_begin(desk, result);
	if (result >= 0)
		describe_result(result);
	if (result > 0 && shape->traits & TRAIT_MESSAGES)
		result = sum_lengths(LEAVING, argument(desk, shape->buffer) + MMSGHDR_LENGTH,
				     MMSGHDR_SIZE, (__u64)result);
	write_subject(LEAVING, shape->second_path ? shape->second_fd : shape->fd,
		      argument(desk, shape->second_path));
	send_call(LEAVING, MESSAGE_END, result);
	return 0;
}
