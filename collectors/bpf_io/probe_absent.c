/* Takes the place of probe.c in a build without libbpf. Nothing gets past its check. */
#include "collectors/bpf_io/probe.h"

const char *probe_check(void)
{
	return "build lo2s with libbpf-dev and clang on x86-64, and record as root";
}

struct probe *probe_load(probe_reader *read, void *context, int epoll_fd)
{
	(void)read;
	(void)context;
	(void)epoll_fd;
	return NULL;
}

void probe_unload(struct probe *probe)
{
	(void)probe;
}

void probe_read(struct probe *probe)
{
	(void)probe;
}

uint64_t probe_dropped(const struct probe *probe)
{
	(void)probe;
	return 0;
}

void probe_add_process(struct probe *probe, int pid, bool recorded)
{
	(void)probe;
	(void)pid;
	(void)recorded;
}
