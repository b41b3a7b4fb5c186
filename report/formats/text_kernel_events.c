/* System calls and block devices. */
#include "report/formats/text.h"

void put_syscalls(const struct terminal *terminal, const struct analysis *analysis)
{
	if (!analysis->syscalls.count)
		return;
	put_heading(terminal, "System calls, summed over threads");
	put_row(terminal, "call", "%9s %9s %9s %10s %7s  ", "time", "mean", "longest", "calls",
		"failed");
	for (size_t i = 0; i < min_u64(analysis->syscalls.count, MOST_ROWS); i++) {
		const struct syscall_use *use = &analysis->syscalls.items[i];
		put_row(terminal, use->name, "%9s %9s %9s %10s %7s  ", say_time(use->time).text,
			say_time(use->time / use->calls).text, say_time(use->longest).text,
			say_count(use->calls).text, say_count(use->failures).text);
	}
	put_rest(terminal, analysis->syscalls.count, MOST_ROWS);
}

void put_block_devices(const struct terminal *terminal, const struct analysis *analysis)
{
	if (!analysis->devices.count)
		return;
	put_heading(terminal, "Block devices, for the whole node");
	put_row(terminal, "device", "%8s %8s %8s %8s %8s %8s %10s  ", "busy", "read", "written",
		"requests", "latency", "longest", "while busy");
	for (size_t i = 0; i < min_u64(analysis->devices.count, MOST_ROWS); i++) {
		const struct device_use *device = &analysis->devices.items[i];
		AUTO_FREE char *name = device->failures
					       ? xasprintf("%s, %s failed", device->path,
							   say_count(device->failures).text)
					       : xstrdup(device->path);
		put_row(terminal, name, "%8s %8s %8s %8s %8s %8s %8s/s  ",
			say_time(device->busy_time).text,
			device->reads ? say_bytes(device->bytes_read).text : "-",
			device->writes ? say_bytes(device->bytes_written).text : "-",
			say_count(device_requests(device)).text,
			say_time(device_mean_latency(device)).text,
			say_time(device->max_latency).text,
			say_bytes(device_bandwidth(device)).text);
	}
	put_rest(terminal, analysis->devices.count, MOST_ROWS);
}
