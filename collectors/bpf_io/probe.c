#include "collectors/bpf_io/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "collectors/bpf_io/signatures.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"probe_object: .incbin \"" PROBE_OBJECT "\"\n"
	"probe_object_end:\n"
	".popsection");
extern const char probe_object[] __attribute__((visibility("hidden")));
extern const char probe_object_end[] __attribute__((visibility("hidden")));

struct probe {
	struct bpf_object *object;
	ARRAY(struct bpf_link *) links;
	struct ring_buffer *ring;
	probe_reader *read;
	void *context;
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

static int take(void *context, void *message, size_t size)
{
	(void)size;
	const struct probe *probe = context;
	return probe->read(probe->context, message) ? 0 : -EAGAIN;
}

static int map_fd(const struct probe *probe, const char *name)
{
	return bpf_object__find_map_fd_by_name(probe->object, name);
}

static bool load(struct probe *probe)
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
	probe->ring = ring_buffer__new(probe_fd(probe), take, probe, NULL);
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

struct probe *probe_load(probe_reader *read, void *context)
{
	libbpf_set_print(print);
	struct probe *probe = xcalloc(1, sizeof(*probe));
	*probe = (struct probe){ .read = read, .context = context };
	if (load(probe))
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

int probe_fd(const struct probe *probe)
{
	return map_fd(probe, "messages");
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
