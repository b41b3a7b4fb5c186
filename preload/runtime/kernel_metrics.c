#include "preload/runtime/kernel_metrics.h"

#include <dirent.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include "base/decimal.h"
#include "preload/runtime/objects.h"
#include "preload/runtime/record.h"
#include "preload/runtime/ring_pool.h"
#include "preload/runtime/task.h"
#include "protocol/kernel_files.h"

#define sys_unlisted(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
/** glibc would allocate to store a value under a higher key. */
#define KEYS_IN_THREAD 32

struct thread_metrics {
	struct kernel_totals totals;
	struct kernel_mark mark;
	uint64_t began; /**< On CLOCK_BOOTTIME. */
	uint64_t own_transfers;
};

/** By the slot of the thread's ring, as thread-local storage must stay tiny. */
static struct thread_metrics *all_metrics;
static pthread_key_t exit_key = KEYS_IN_THREAD;
static int (*set_key)(pthread_key_t key, const void *value);

static __attribute__((noinline)) void init_own_metrics(void)
{
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (!reservation.record)
		return;
	size_t slot = ring_pool_index(&reservation.level->ring);
	level_release(reservation.level);
	char stat[512];
	bool known = proc_read(AT_FDCWD, "/proc/thread-self/stat", stat, sizeof(stat));
	uint64_t began = known ? proc_start_time(stat) : clock_value(CLOCK_BOOTTIME);
	all_metrics[slot] = (struct thread_metrics){ .mark.time = began,
						     .began = began,
						     .own_transfers = known };
	self.metrics = &all_metrics[slot];
}

/** @return NULL without a ring, and for the child of a vfork. */
static struct thread_metrics *own_metrics(void)
{
	if (!all_metrics || !task_owns_tls())
		return NULL;
	if (!self.metrics)
		init_own_metrics();
	return self.metrics;
}

static void send_reading(const struct kernel_record *record, uint32_t other_tid)
{
	struct reservation reservation = record_reserve(sizeof(*record));
	if (reservation.record) {
		*(struct kernel_record *)reservation.record = *record;
		record_commit(reservation, RECORD_KERNEL, other_tid, sizeof(*record));
	}
}

/** Even a query's reading is recorded, or the writer would count our reads as the program's. */
static void record_own_thread(struct thread_metrics *metrics, struct kernel_record *ret)
{
	const struct kernel_choice *choice = &library.settings.kernel;
	struct kernel_reading *reading = &ret->reading;
	bool counts = kernel_has(choice, KERNEL_COUNT);
	*ret = (struct kernel_record){ 0 };
	if (kernel_has(choice, KERNEL_IDLE_TIME)) {
		reading->idle = proc_idle_time();
		if (reading->idle)
			metrics->own_transfers++;
	}
	char io[192];
	if (counts && proc_read(AT_FDCWD, "/proc/thread-self/io", io, sizeof(io))) {
		/* The kernel counts this read only afterwards. */
		reading->transfers = proc_transfers(io) + 1;
		metrics->own_transfers++;
	}
	struct rusage usage = { 0 };
	if (counts || kernel_has(choice, KERNEL_CONTEXT_SWITCH))
		sys_unlisted(getrusage, RUSAGE_THREAD, &usage);
	reading->faults = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
	reading->switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
	if (kernel_has(choice, KERNEL_BUSY_TIME))
		reading->busy = clock_value(CLOCK_THREAD_CPUTIME_ID);
	if (kernel_has(choice, KERNEL_TOTAL_TIME))
		reading->age = clock_value(CLOCK_BOOTTIME) - metrics->began;
	ret->own_transfers = metrics->own_transfers;
	send_reading(ret, 0);
}

void kernel_metrics_record(void)
{
	struct thread_metrics *metrics = own_metrics();
	struct kernel_record record;
	if (metrics)
		record_own_thread(metrics, &record);
}

bool kernel_metrics_query(bool rates, double ret[static KERNEL_VALUES])
{
	struct thread_metrics *metrics = own_metrics();
	if (!metrics)
		return false;
	if (rates) {
		kernel_take_rates(&metrics->totals, &metrics->mark, clock_value(CLOCK_BOOTTIME),
				  ret + KERNEL_FIRST_RATE);
		return true;
	}
	struct kernel_record record;
	record_own_thread(metrics, &record);
	kernel_advance(&metrics->totals, &record.reading, record.own_transfers);
	for (enum kernel_value value = 0; value < KERNEL_FIRST_RATE; value++)
		ret[value] = kernel_rising_value(&metrics->totals, &library.settings.kernel, value);
	return true;
}

/** @return -1 for a descriptor that is no socket. */
static int socket_option(int fd, int name)
{
	int value = -1;
	sys_unlisted(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* The kernel is asked each time, as a descriptor can change in ways that no wrapper sees. */
void kernel_metrics_count_bytes(int fd, uint32_t flags, uint64_t bytes)
{
	int protocol = socket_option(fd, SO_PROTOCOL);
	struct thread_metrics *metrics = protocol < 0 ? NULL : own_metrics();
	if (!metrics)
		return;
	if ((protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP) &&
	    socket_option(fd, SO_TYPE) == SOCK_STREAM)
		flags |= SOCKET_IS_TCP;
	kernel_add_bytes(&metrics->totals, flags, bytes);
	struct reservation reservation = record_reserve(sizeof(struct socket_record));
	if (reservation.record) {
		((struct socket_record *)reservation.record)->bytes = bytes;
		record_commit(reservation, RECORD_SOCKET, flags, sizeof(struct socket_record));
	}
}

static void on_thread_end(UNUSED void *value)
{
	if (recording(DOMAIN_THREADS))
		kernel_metrics_record();
}

void kernel_metrics_start(void)
{
	if (!library.settings.kernel.mask)
		return;
	long memory = map_anonymous(library.settings.slot_count * sizeof(*all_metrics));
	all_metrics = memory < 0 ? NULL : (struct thread_metrics *)memory;

	int (*create_key)(pthread_key_t *, void (*)(void *)) = libc_symbol("pthread_key_create");
	set_key = libc_symbol("pthread_setspecific");
	if (create_key && set_key)
		create_key(&exit_key, on_thread_end);
	kernel_metrics_follow_thread();
}

void kernel_metrics_follow_thread(void)
{
	if (set_key && exit_key < KEYS_IN_THREAD)
		set_key(exit_key, &exit_key);
}

static void record_other_thread(const char *name)
{
	static char text[PROC_STATUS_SIZE];
	char path[48];
	uint64_t tid = proc_column(name, 0);
	append_number(stpcpy(path, "/proc/self/task/"), tid);
	struct kernel_record record = { 0 };
	if (!tid || tid == (uint64_t)self.own.native_tid)
		return;
	if (proc_read_thread(path, &library.settings.kernel, text, &record.reading))
		send_reading(&record, (uint32_t)tid);
}

void kernel_metrics_end_process(void)
{
	if (!(library.settings.kernel.mask & KERNEL_RISING_MASK) || !recording(DOMAIN_THREADS))
		return;
	if (!own_metrics() || atomic_exchange(&library.process->has_last_readings, true))
		return;
	kernel_metrics_record();
	/* The writer would not know the other threads by these numbers. */
	if (library.in_other_pid_namespace)
		return;
	static _Alignas(struct dirent64) char entries[4 * KIB];
	long folder = sys(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
	if (folder < 0)
		return;
	for (long size; (size = sys_unlisted(getdents64, folder, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
			record_other_thread(((struct dirent64 *)(entries + at))->d_name);
	}
	sys(close, folder);
}
