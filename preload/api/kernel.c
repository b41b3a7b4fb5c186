#include "preload/api/kernel.h"

#include <dirent.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/identity.h"
#include "preload/io/call.h"
#include "preload/lookup.h"
#include "protocol/kernel_files.h"

#define sys_unlisted(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
/** glibc would allocate to store a value under a higher key. */
#define KEYS_IN_THREAD 32

struct kernel_account {
	struct kernel_totals totals;
	struct kernel_mark mark;
	uint64_t began; /**< On CLOCK_BOOTTIME. */
	uint64_t own_transfers;
};

/** By slot, as thread-local storage must stay tiny. */
static struct kernel_account *accounts;
static pthread_key_t ending_key = KEYS_IN_THREAD;
static int (*set_key)(pthread_key_t key, const void *value);

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time = { 0 };
	library.clock_gettime(clock, &time);
	return timespec_to_ns(time);
}

static __attribute__((noinline)) void open_account(void)
{
	struct pen pen = record_begin(sizeof(struct record));
	if (!pen.record)
		return;
	size_t slot = (size_t)((char *)pen.lane->ring.control - (char *)library.shm->slots) /
		      sizeof(struct slot);
	lane_release(pen.lane);
	char stat[512];
	bool known = proc_read(AT_FDCWD, "/proc/thread-self/stat", stat, sizeof(stat));
	uint64_t began = known ? proc_start_time(stat) : read_clock(CLOCK_BOOTTIME);
	accounts[slot] = (struct kernel_account){ .mark.time = began,
						  .began = began,
						  .own_transfers = known };
	self.account = &accounts[slot];
}

/** @return NULL without a ring, and for the child of a vfork. */
static struct kernel_account *own_account(void)
{
	if (!accounts || identity_current() != &self.own)
		return NULL;
	if (!self.account)
		open_account();
	return self.account;
}

static void read_own_thread(struct kernel_account *account, struct kernel_record *ret)
{
	const struct kernel_choice *choice = &library.settings.kernel;
	struct kernel_reading *reading = &ret->reading;
	bool counts = kernel_has(choice, KERNEL_COUNT);
	*ret = (struct kernel_record){ 0 };
	if (kernel_has(choice, KERNEL_IDLE_TIME)) {
		reading->idle = proc_idle_time();
		account->own_transfers += reading->idle != 0;
	}
	char io[192];
	if (counts && proc_read(AT_FDCWD, "/proc/thread-self/io", io, sizeof(io))) {
		/* The kernel counts this read only afterwards. */
		reading->transfers = proc_transfers(io) + 1;
		account->own_transfers++;
	}
	struct rusage usage = { 0 };
	if (counts || kernel_has(choice, KERNEL_CONTEXT_SWITCH))
		sys_unlisted(getrusage, RUSAGE_THREAD, &usage);
	reading->faults = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
	reading->switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
	if (kernel_has(choice, KERNEL_BUSY_TIME))
		reading->busy = read_clock(CLOCK_THREAD_CPUTIME_ID);
	if (kernel_has(choice, KERNEL_TOTAL_TIME))
		reading->age = read_clock(CLOCK_BOOTTIME) - account->began;
	ret->own_transfers = account->own_transfers;
}

static void send_reading(const struct kernel_record *record, uint32_t other_tid)
{
	struct pen pen = record_begin(sizeof(*record));
	if (pen.record) {
		*(struct kernel_record *)pen.record = *record;
		record_commit(pen, RECORD_KERNEL, other_tid, sizeof(*record));
	}
}

void kernel_record_reading(void)
{
	struct kernel_account *account = own_account();
	if (!account)
		return;
	struct kernel_record record;
	read_own_thread(account, &record);
	send_reading(&record, 0);
}

bool kernel_query(bool rates, double ret[static KERNEL_VALUES])
{
	struct kernel_account *account = own_account();
	if (!account)
		return false;
	if (rates) {
		kernel_take_rates(&account->totals, &account->mark, read_clock(CLOCK_BOOTTIME),
				  ret + KERNEL_FIRST_RATE);
		return true;
	}
	struct kernel_record record;
	read_own_thread(account, &record);
	/* Or the writer would count our reads as the program's. */
	send_reading(&record, 0);
	kernel_advance(&account->totals, &record.reading, record.own_transfers);
	for (enum kernel_value value = 0; value < KERNEL_FIRST_RATE; value++)
		ret[value] = kernel_rising_value(&account->totals, &library.settings.kernel, value);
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
static void count_if_socket(int fd, uint32_t flags, uint64_t bytes)
{
	int protocol = socket_option(fd, SO_PROTOCOL);
	struct kernel_account *account = protocol < 0 ? NULL : own_account();
	if (!account)
		return;
	if ((protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP) &&
	    socket_option(fd, SO_TYPE) == SOCK_STREAM)
		flags |= SOCKET_IS_TCP;
	kernel_add_bytes(&account->totals, flags, bytes);
	struct pen pen = record_begin(sizeof(struct socket_record));
	if (pen.record) {
		((struct socket_record *)pen.record)->bytes = bytes;
		record_commit(pen, RECORD_SOCKET, flags, sizeof(struct socket_record));
	}
}

void kernel_count_bytes(const struct call *call, uint64_t bytes)
{
#define EFFECT_OF(name, effect) EFFECT_##effect,
	static const uint8_t effects[] = { IO_CALLS(EFFECT_OF) };
	enum io_effect effect = effects[call->name];
	if (library.passive)
		return;
	if ((effect == EFFECT_READ && !(call->flags & MSG_PEEK)) || effect == EFFECT_COPY)
		count_if_socket(call->fd, SOCKET_RECEIVED, bytes);
	if (effect == EFFECT_WRITE || effect == EFFECT_COPY)
		count_if_socket(effect == EFFECT_COPY ? call->flags : call->fd, 0, bytes);
}

static void on_thread_end(void *unused)
{
	(void)unused;
	if (recording(DOMAIN_THREADS))
		kernel_record_reading();
}

void kernel_start(void)
{
	if (!library.settings.kernel.mask)
		return;
	long memory = sys(mmap, NULL, library.settings.slot_count * sizeof(*accounts),
			  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	accounts = memory < 0 ? NULL : (struct kernel_account *)memory;
	struct object libc;
	if (!object_find_libc(&libc))
		return;
	int (*create_key)(pthread_key_t *, void (*)(void *)) =
		object_symbol(&libc, "pthread_key_create");
	set_key = object_symbol(&libc, "pthread_setspecific");
	if (create_key && set_key)
		create_key(&ending_key, on_thread_end);
	kernel_follow_thread();
}

void kernel_follow_thread(void)
{
	if (set_key && ending_key < KEYS_IN_THREAD)
		set_key(ending_key, &ending_key);
}

static void record_other_thread(const char *name)
{
	static char text[PROC_STATUS_SIZE];
	char path[48];
	uint64_t tid = proc_column(name, 0);
	append_number(stpcpy(path, "/proc/self/task/"), tid);
	struct kernel_record record = { 0 };
	if (tid && tid != (uint64_t)self.own.native_tid &&
	    proc_read_thread(path, &library.settings.kernel, text, &record.reading))
		send_reading(&record, (uint32_t)tid);
}

__attribute__((destructor)) void kernel_end_process(void)
{
	if (!(library.settings.kernel.mask & KERNEL_RISING_MASK) || !recording(DOMAIN_THREADS) ||
	    !own_account() || atomic_exchange(&library.process->has_last_readings, true))
		return;
	kernel_record_reading();
	/* The writer would not know the other threads by these numbers. */
	if (library.foreign_ids)
		return;
	static _Alignas(struct dirent64) char entries[4 * KIB];
	long folder = sys(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC), size;
	if (folder < 0)
		return;
	while ((size = sys_unlisted(getdents64, folder, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
			record_other_thread(((struct dirent64 *)(entries + at))->d_name);
	}
	sys(close, folder);
}
