/* What /proc and /sys tell about tasks and the machine. Not for the preloaded library. */
#pragma once

#include <sys/resource.h>
#include <time.h>

#include "base/memory.h"

#define TASK_NAME_SIZE 16

typedef ARRAY(int) id_list;

static inline bool id_list_has(const id_list *list, int id)
{
	array_for_each (each, list)
		if (*each == id)
			return true;
	return false;
}

/** A whole file with a zero after it, or NULL with errno set. The caller frees it. */
char *read_text(const char *path_format, ...) PRINTF_LIKE(1);
/** The number that a file starts with. */
long long read_number(const char *path, long long fallback);

/** The most that Linux can be built for. */
#define MAX_CPUS 8192

struct task_status {
	char name[TASK_NAME_SIZE];
	char state; /**< As ps shows it: R, S, Z. */
	int parent_pid;
	int thread_count;
	int cpu;	 /**< Where it ran last. */
	int wait_status; /**< Of a zombie. */
	bool exiting;	 /**< True of a zombie too. */
	uint64_t page_faults;
	uint64_t start_time;	/**< On CLOCK_BOOTTIME, rounded down to a tick. */
	uint64_t children_time; /**< The CPU time of those that it has waited for, likewise. */
};

/** As a thread's id: the status of the process, whose first thread may have ended otherwise. */
#define WHOLE_PROCESS 0

bool task_status_read(int pid, int tid, struct task_status *ret);
/** In nanoseconds; 0 if unknown. That of a running task lags by up to a scheduler tick. */
uint64_t task_cpu_time(int pid, int tid);
/** Whether a thread of that process has this id; true of a zombie too. */
bool task_exists(int pid, int tid);
/** False once only a zombie is left. */
bool process_runs(int pid);
bool process_descends_from(int pid, int ancestor);
/** Whether the id has been this process's for at least @p age nanoseconds, to within a tick. */
bool process_is_older(int pid, uint64_t age);
/* The inodes of the namespaces that the machine starts with. */
#define INITIAL_PID_NAMESPACE 0xeffffffc
#define INITIAL_USER_NAMESPACE 0xeffffffd

/** The inode of one of the caller's namespaces, such as "user"; 0 if there is no such kind. */
uint64_t namespace_id(const char *kind);

id_list list_processes(void);
id_list process_list_threads(int pid);
/** Appends to the list. */
void task_list_children(int pid, int tid, id_list *list);
/** Reads a list like "0-3,8". */
id_list list_cpus(const char *text);
/** In rising order. @param tid 0 for the caller. */
id_list list_allowed_cpus(int tid);
id_list list_online_cpus(void);

/** A number in a CPU's topology folder, such as "core_id"; the fallback where it is unknown. */
int cpu_topology(int cpu, const char *name, int fallback);

static inline int cpu_package(int cpu)
{
	return cpu_topology(cpu, "physical_package_id", 0);
}

/** Our number for the thread that its own PID namespace calls @p inner_tid; 0 if there is none. */
int task_outer_id(int pid, int inner_tid);
/** What the process's time namespace adds to a clock, in nanoseconds. */
int64_t process_clock_offset(int pid, clockid_t clock);

static inline struct rlimit resource_limit(__rlimit_resource_t resource)
{
	struct rlimit limit = { 0 };
	getrlimit(resource, &limit);
	return limit;
}

/** Whether this process has it in effect, in its own user namespace. */
bool has_capability(unsigned capability);
