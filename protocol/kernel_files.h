/* Reads kernel metrics from /proc. Safe in the preloaded library. */
#pragma once

#include <fcntl.h>

#include "protocol/kernel_metrics.h"

/** USER_HZ is 100 on every supported processor. */
#define PROC_TICK_NS (10 * NS_PER_MS)
/** Holds a thread's status, also on a machine with thousands of CPUs and for many groups. */
#define PROC_STATUS_SIZE (16 * KIB)

/** Makes one read. @return false, with an empty text, if the file cannot be opened. */
static inline bool proc_read(int folder, const char *path, char *text, size_t size)
{
	long fd = sys(openat, folder, path, O_RDONLY | O_CLOEXEC);
	text[0] = '\0';
	if (fd < 0)
		return false;
	long length = sys(read, fd, text, size - 1);
	sys(close, fd);
	text[length < 0 ? 0 : length] = '\0';
	return true;
}

/** The number in a column, counted from 0. A decimal point in it is ignored. */
static inline uint64_t proc_column(const char *text, int column)
{
	for (; *text && column; text++) {
		if (*text == ' ')
			column--;
	}
	uint64_t number = 0;
	for (; (*text >= '0' && *text <= '9') || *text == '.'; text++) {
		if (*text != '.')
			number = number * 10 + (uint64_t)(*text - '0');
	}
	return number;
}

/** The number on the line "KEY: 7", or 0. */
static inline uint64_t proc_line(const char *text, const char *key)
{
	for (; *text; text++) {
		size_t same = 0;
		while (*text == '\n' && key[same] && text[1 + same] == key[same])
			same++;
		if (!key[same] && text[1 + same] == ':' && text[2 + same])
			return proc_column(text + 3 + same, 0);
	}
	return 0;
}

/** A field of a thread's stat, numbered as in proc(5). The name before it may hold anything. */
static inline uint64_t proc_stat_field(const char *text, int field)
{
	const char *name_end = "";
	for (; *text; text++) {
		if (*text == ')')
			name_end = text;
	}
	return proc_column(name_end, field - 2);
}

/** On CLOCK_BOOTTIME, rounded down to a tick. */
static inline uint64_t proc_start_time(const char *stat)
{
	return proc_stat_field(stat, 22) * PROC_TICK_NS;
}

static inline uint64_t proc_transfers(const char *io)
{
	return proc_line(io, "syscr") + proc_line(io, "syscw");
}

/** @return 0 if it cannot be read. */
static inline uint64_t proc_idle_time(void)
{
	char text[64];
	proc_read(AT_FDCWD, "/proc/uptime", text, sizeof(text));
	/* Seconds with two decimals, so without the point they are ticks. */
	return proc_column(text, 1) * PROC_TICK_NS;
}

/** Reads any thread, but for the idle time. @return false if it is gone. */
static inline bool proc_read_thread(const char *task_folder, const struct kernel_choice *choice,
				    char text[static PROC_STATUS_SIZE], struct kernel_reading *ret)
{
	*ret = (struct kernel_reading){ 0 };
	int folder = (int)sys(openat, AT_FDCWD, task_folder, O_PATH | O_CLOEXEC);
	if (folder < 0)
		return false;
	bool counts = kernel_has(choice, KERNEL_COUNT);
	if (kernel_has(choice, KERNEL_BUSY_TIME) &&
	    proc_read(folder, "schedstat", text, PROC_STATUS_SIZE))
		ret->busy = proc_column(text, 0);
	if ((counts || kernel_has(choice, KERNEL_CONTEXT_SWITCH)) &&
	    proc_read(folder, "status", text, PROC_STATUS_SIZE))
		ret->switches = proc_line(text, "voluntary_ctxt_switches") +
				proc_line(text, "nonvoluntary_ctxt_switches");
	if (counts && proc_read(folder, "io", text, PROC_STATUS_SIZE))
		ret->transfers = proc_transfers(text);
	proc_read(folder, "stat", text, PROC_STATUS_SIZE);
	sys(close, folder);
	struct timespec now = { 0 };
	sys(clock_gettime, CLOCK_BOOTTIME, &now);
	ret->faults = proc_stat_field(text, 10) + proc_stat_field(text, 12);
	ret->age = timespec_to_ns(now) - min_u64(timespec_to_ns(now), proc_start_time(text));
	return *text;
}
