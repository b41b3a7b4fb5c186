#include "preload/runtime/start.h"

#include <sys/auxv.h>

#include "preload/runtime/environment.h"
#include "preload/runtime/log.h"
#include "preload/runtime/objects.h"
#include "preload/runtime/register.h"
#include "preload/runtime/ring_pool.h"
#include "preload/runtime/spawn_writer.h"
#include "preload/runtime/str.h"
#include "preload/runtime/task.h"
#include "protocol/kernel_files.h"
#include "protocol/rank.h"
#include "protocol/sockets.h"

#define MAX_ANCESTORS 64

extern void (*const start_hook)(void) __asm__("__start_start_hook");

/** Straight from the vDSO: libc's may be interposed by a library that fakes the time. */
static void find_clock(void)
{
	struct object vdso;
	if (object_find((const void *)getauxval(AT_SYSINFO_EHDR), &vdso))
		library.clock_gettime = object_symbol(&vdso, ARCH_VDSO_CLOCK_GETTIME);
	if (!library.clock_gettime)
		library.clock_gettime = clock_gettime_by_syscall;
}

static int parent_of(int pid)
{
	char path[32], status[128];
	stpcpy(append_number(stpcpy(path, "/proc/"), (uint64_t)pid), "/stat");
	proc_read(AT_FDCWD, path, status, sizeof(status));
	return (int)proc_stat_field(status, 4);
}

/** That lo2s-run records the rank itself, even if the job also preloads this library. */
static bool is_launcher_of_rank(void)
{
	static char words[PATH_MAX];
	proc_read(AT_FDCWD, "/proc/self/cmdline", words, sizeof(words) - 1);
	const char *name_end = words;
	while (*name_end)
		name_end++;
	const char *rest = str_skip_prefix(name_end + 1, JOB_RANK_FLAG);
	return rest && !*rest;
}

static int register_process(const char *name, struct register_reply *reply_ret, int *shm_fd_ret)
{
	str_append(library.session, library.session + sizeof(library.session), name);
	return register_with_writer(REGISTER_PROCESS, NULL, reply_ret, shm_fd_ret);
}

/** @return 0 or -errno; -ECONNREFUSED where there is nothing more to say. */
static int find_writer(struct register_reply *reply_ret, int *shm_fd_ret)
{
	int rank = rank_from(environment_value);
	library.is_rank = rank != NO_RANK;
	const char *inherited = environment_value(SESSION_VARIABLE);
	if (inherited)
		return register_process(inherited, reply_ret, shm_fd_ret);

	if (rank_is_left_out(environment_value("LO2S_RANKS"), rank) || is_launcher_of_rank())
		return -ECONNREFUSED;

	/* A program of a run may have dropped the variable and kept LD_PRELOAD. */
	int pid = (int)sys(getpid);
	for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++, pid = parent_of(pid)) {
		char alias[SESSION_NAME_SIZE];
		session_alias(pid, alias);
		int result = register_process(alias, reply_ret, shm_fd_ret);
		if (result != -ECONNREFUSED)
			return result;
	}

	static struct writer_ready ready;
	library.new_variables = ready.variables;
	if (spawn_writer(&ready))
		return register_process(ready.session, reply_ret, shm_fd_ret);
	/* A name that nobody answers to keeps each descendant from repeating the error. */
	str_append(library.session, library.session + sizeof(library.session), "failed");
	return -ECONNREFUSED;
}

static int map_memory(int shm_fd)
{
	if (shm_fd < 0)
		return -EMFILE;
	sys(pread64, shm_fd, &library.settings, sizeof(library.settings), 0);
	if (library.settings.slot_count > SHM_MAX_SLOTS)
		return -EPROTO;
	uint64_t size = shm_header_size(&library.settings);
	long shm = sys(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, shm_fd, 0);
	if (shm < 0)
		return (int)shm;
	long process = map_anonymous(sizeof(struct process_state));
	if (process < 0) {
		sys(munmap, shm, size);
		return (int)process;
	}
	sys(madvise, shm, size, MADV_DONTDUMP);
	sys(madvise, process, sizeof(struct process_state), MADV_WIPEONFORK);
	library.shm = (struct shm *)shm;
	library.process = (struct process_state *)process;
	return 0;
}

static bool belongs_to_valgrind(const struct object *object, UNUSED void *context)
{
	for (const char *rest = object->path; *rest; rest++) {
		if (str_skip_prefix(rest, "/vgpreload_core-"))
			return true;
	}
	return false;
}

static void join_run(void)
{
	find_clock();
	if (!ring_pool_init()) {
		print_error("nothing is recorded: the library needs glibc 2.28 or later", 0);
		return;
	}
	struct register_reply reply;
	int shm_fd = -1;
	int result = find_writer(&reply, &shm_fd);
	if (!result)
		result = map_memory(shm_fd);
	if (shm_fd >= 0)
		sys(close, shm_fd);
	if (result) {
		/* A descendant prints nothing, as the summary counts it. */
		if (result != -ECONNREFUSED && !environment_value(SESSION_VARIABLE))
			print_error("this process runs unrecorded: it cannot join the writer",
				    -result);
		return;
	}
	task_start(&reply);
	/* It cannot map the rings, and would report our probing as the program's errors. */
	if (objects_visit(belongs_to_valgrind, NULL)) {
		library_turn_passive();
		return;
	}
	if (reply.event_mode == EVENT_MODE_DENIED)
		task_register();
	start_hook();
	library.domains = library.settings.domains;
}

uint32_t library_start(void)
{
	/* Until libc has initialised itself, the settings in the environment cannot be read. */
	if (!environ && !*program_invocation_name)
		return 0;
	if (library_inherits_passive()) {
		library_turn_passive();
		return 0;
	}
	KEEP_ERRNO;
	BLOCK_SIGNALS;
	uint32_t undecided = DOMAINS_UNDECIDED;
	if (atomic_compare_exchange_strong(&library.domains, &undecided, 0))
		join_run();
	return library.domains;
}
