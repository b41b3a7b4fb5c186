#include "collectors/bpf_io/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>

#include "base/clock.h"
#include "base/epoll.h"
#include "base/log.h"
#include "base/procfs.h"
#include "base/syscall.h"
#include "protocol/io_calls.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"probe_object: .incbin \"" PROBE_OBJECT "\"\n"
	"probe_object_end:\n"
	".popsection");
extern const char probe_object[] __attribute__((visibility("hidden")));
extern const char probe_object_end[] __attribute__((visibility("hidden")));

/* The system calls that are recorded, and what their arguments mean. */

#define AS(system_call, name, ...) [SYS_##system_call] = { .call = CALL_##name + 1, __VA_ARGS__ }
#define ROW(name, ...) [SYS_##name] = { .call = CALL_##name + 1, __VA_ARGS__ }

#define AT .fd = 1, .path = 2
#define PLAIN .fd = 1, .count = 3
#define VECTOR .traits = TRAIT_VECTOR, .fd = 1, .buffer = 2, .count = 3
#define COPY .traits = TRAIT_COPIES, .fd = 1, .offset = 2, .second_fd = 3, .second_offset = 4

/** By number. */
static const struct syscall_signature syscall_signatures[SYSCALL_LIMIT] = {
	ROW(openat, .traits = TRAIT_CREATES, AT, .flags = 3),
	AS(openat2, openat, .traits = TRAIT_CREATES, AT),
	ROW(open_by_handle_at, .traits = TRAIT_CREATES, .flags = 3),
	ROW(memfd_create, .traits = TRAIT_CREATES),
	AS(pipe2, pipe, .traits = TRAIT_CREATES_PAIR, .buffer = 1),
	ROW(socket, .traits = TRAIT_CREATES),
	ROW(socketpair, .traits = TRAIT_CREATES_PAIR, .buffer = 4),
	ROW(accept, .traits = TRAIT_CREATES, .fd = 1),
	AS(accept4, accept, .traits = TRAIT_CREATES, .fd = 1),
	ROW(connect, .fd = 1),
	AS(eventfd2, eventfd, .traits = TRAIT_CREATES),
	ROW(timerfd_create, .traits = TRAIT_CREATES),
	AS(inotify_init1, inotify_init, .traits = TRAIT_CREATES),

	ROW(read, PLAIN),
	AS(pread64, pread, PLAIN, .offset = 4),
	ROW(readv, VECTOR),
	ROW(preadv, VECTOR, .offset = 4),
	AS(preadv2, preadv, VECTOR, .offset = 4),
	ROW(recvfrom, PLAIN),
	ROW(recvmsg, .traits = TRAIT_MESSAGE, .fd = 1, .buffer = 2),
	ROW(recvmmsg, .traits = TRAIT_MESSAGES, .fd = 1, .buffer = 2),
	ROW(write, PLAIN),
	AS(pwrite64, pwrite, PLAIN, .offset = 4),
	ROW(writev, VECTOR),
	ROW(pwritev, VECTOR, .offset = 4),
	AS(pwritev2, pwritev, VECTOR, .offset = 4),
	ROW(sendto, PLAIN),
	ROW(sendmsg, .traits = TRAIT_MESSAGE, .fd = 1, .buffer = 2),
	ROW(sendmmsg, .traits = TRAIT_MESSAGES, .fd = 1, .buffer = 2),
	ROW(vmsplice, VECTOR),
	ROW(sendfile, .traits = TRAIT_COPIES, .fd = 2, .offset = 3, .second_fd = 1, .count = 4),
	ROW(splice, COPY, .count = 5),
	ROW(copy_file_range, COPY, .count = 5),
	ROW(tee, .traits = TRAIT_COPIES, .fd = 1, .second_fd = 2, .count = 3),

	ROW(lseek, .fd = 1, .offset = 2, .flags = 3),
	ROW(fsync, .fd = 1),
	ROW(fdatasync, .fd = 1),
	ROW(sync_file_range, .fd = 1),
	ROW(syncfs, .fd = 1),
	ROW(sync),
	ROW(msync),
	ROW(mmap, .traits = TRAIT_MAPS, .fd = 5, .count = 2, .offset = 6),
	ROW(fallocate, .fd = 1),
	AS(fadvise64, posix_fadvise, .fd = 1),
	ROW(readahead, .fd = 1),
	ROW(truncate, .path = 1),
	ROW(ftruncate, .fd = 1),
	ROW(flock, .fd = 1),
	ROW(dup, .traits = TRAIT_DUPLICATES, .fd = 1),
	ROW(dup3, .traits = TRAIT_DUPLICATES, .fd = 1, .flags = 3),
	ROW(fcntl, .traits = TRAIT_CONTROLS, .fd = 1, .flags = 2, .offset = 3),
	ROW(close, .traits = TRAIT_CLOSES, .fd = 1),
	ROW(close_range, .traits = TRAIT_CLOSES_MANY, .fd = 1, .offset = 2, .flags = 3),

	ROW(unlinkat, AT),
	ROW(renameat, AT, .second_fd = 3, .second_path = 4),
	AS(renameat2, renameat, AT, .second_fd = 3, .second_path = 4),
	ROW(chdir, .traits = TRAIT_CHANGES_FOLDER, .path = 1),
	ROW(fchdir, .fd = 1),
	ROW(fstat, .fd = 1),
	AS(newfstatat, fstatat, AT),
	ROW(statx, AT),
	ROW(statfs, .path = 1),
	ROW(fstatfs, .fd = 1),
	ROW(faccessat, AT),
	AS(faccessat2, faccessat, AT),
	ROW(readlinkat, AT),
	AS(getdents64, getdents, .fd = 1),
	ROW(mkdirat, AT),
	AS(linkat, link, .fd = 3, .path = 4),
	AS(symlinkat, symlink, .fd = 2, .path = 3),
	AS(fchmod, chmod, .fd = 1),
	AS(fchmodat, chmod, AT),
	AS(fchown, chown, .fd = 1),
	AS(fchownat, chown, AT),
	ROW(utimensat, AT),
	ROW(getxattr, .path = 1),
	ROW(setxattr, .path = 1),
	ROW(listxattr, .path = 1),

#ifdef SYS_open /* Newer processors have only the successors of these. */
	ROW(open, .traits = TRAIT_CREATES, .path = 1, .flags = 2),
	ROW(creat, .traits = TRAIT_CREATES, .path = 1),
	ROW(pipe, .traits = TRAIT_CREATES_PAIR, .buffer = 1),
	ROW(dup2, .traits = TRAIT_DUPLICATES, .fd = 1),
	ROW(unlink, .path = 1),
	ROW(rmdir, .path = 1),
	ROW(rename, .path = 1, .second_path = 2),
	ROW(stat, .path = 1),
	ROW(lstat, .path = 1),
	ROW(access, .path = 1),
	ROW(readlink, .path = 1),
	ROW(mkdir, .path = 1),
	ROW(link, .path = 2),
	ROW(symlink, .path = 2),
	ROW(chmod, .path = 1),
	ROW(chown, .path = 1),
#endif
};

struct probe {
	struct bpf_object *object;
	ARRAY(struct bpf_link *) links;
	struct ring_buffer *ring;
};

const char *probe_check(void)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return "record as root (sudo lo2s-run -u), or with CAP_BPF and CAP_PERFMON";
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return "use a kernel with CONFIG_DEBUG_INFO_BTF, and mount /sys";
	return NULL;
}

__attribute__((format(printf, 2, 0))) static int print(enum libbpf_print_level level,
						       const char *format, va_list list)
{
	AUTO_FREE char *text = NULL;
	if (level != LIBBPF_WARN || !log_enabled(LOG_VERBOSE) || vasprintf(&text, format, list) < 0)
		return 0;
	for (char *rest = text; rest && *rest;)
		log_verbose("%s", strsep(&rest, "\n"));
	return 0;
}

static int map_fd(const struct probe *probe, const char *name)
{
	return bpf_object__find_map_fd_by_name(probe->object, name);
}

static bool load(struct probe *probe, probe_reader *read, void *context, int epoll_fd)
{
	struct probe_settings settings = { .pid_namespace = (uint32_t)namespace_id("pid") };
	settings.is_first_namespace = settings.pid_namespace == INITIAL_PID_NAMESPACE;
	memcpy(settings.signatures, syscall_signatures, sizeof(settings.signatures));
	size_t size = (uintptr_t)probe_object_end - (uintptr_t)probe_object;
	probe->object = bpf_object__open_mem(probe_object, size, NULL);
	if (!probe->object)
		return false;
	struct bpf_map *constants = bpf_object__find_map_by_name(probe->object, ".rodata");
	if (bpf_map__set_initial_value(constants, &settings, sizeof(settings)))
		return false;
	if (bpf_object__load(probe->object))
		return false;
	probe->ring = ring_buffer__new(map_fd(probe, "messages"), read, context, NULL);
	/* Edge-triggered, as the ring is readable from its first message on. */
	epoll_watch(epoll_fd, map_fd(probe, "messages"), EPOLLIN | EPOLLET);
	struct bpf_program *program;
	bpf_object__for_each_program(program, probe->object)
	{
		struct bpf_link *link = bpf_program__attach(program);
		if (!link)
			return false;
		array_append(&probe->links, link);
	}
	return probe->ring;
}

struct probe *probe_load(probe_reader *read, void *context, int epoll_fd)
{
	libbpf_set_print(print);
	struct probe *probe = xcalloc(1, sizeof(*probe));
	if (load(probe, read, context, epoll_fd))
		return probe;
	probe_unload(probe);
	return NULL;
}

void probe_unload(struct probe *probe)
{
	array_for_each (link, &probe->links)
		bpf_link__destroy(*link);
	array_free(&probe->links);
	ring_buffer__free(probe->ring);
	bpf_object__close(probe->object);
	free(probe);
}

void probe_read(struct probe *probe)
{
	ring_buffer__consume(probe->ring);
}

uint64_t probe_dropped(const struct probe *probe)
{
	uint64_t dropped = 0;
	bpf_map_lookup_elem(map_fd(probe, ".bss"), &(uint32_t){ 0 }, &dropped);
	/* The kernel skips a program that is still running on that CPU for a preempted task. */
	struct bpf_program *program;
	bpf_object__for_each_program(program, probe->object)
	{
		struct bpf_prog_info facts = { 0 };
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &facts,
				       &(uint32_t){ sizeof(facts) });
		dropped += facts.recursion_misses;
	}
	return dropped;
}

void probe_add_process(struct probe *probe, int pid, bool recorded)
{
	struct traced_process process = { .epoch = clock_read(CLOCK_MONOTONIC),
					  .recorded = recorded };
	bpf_map_update_elem(map_fd(probe, "processes"), &pid, &process, BPF_ANY);
}
