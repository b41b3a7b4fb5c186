/* Joins a run, or starts one, when the library is loaded. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/api/kernel.h"
#include "preload/environment.h"
#include "preload/exit.h"
#include "preload/identity.h"
#include "preload/io/call.h"
#include "preload/lookup.h"
#include "preload/pages.h"
#include "preload/processes.h"
#include "preload/real.h"
#include "preload/sandbox.h"
#include "preload/slots.h"
#include "preload/spawn_writer.h"
#include "preload/text.h"
#include "preload/writer_link.h"
#include "protocol/kernel_files.h"
#include "protocol/rank.h"

#define MAX_ANCESTORS 64

struct library_state library = { .domains = DOMAINS_UNDECIDED };
static bool started_the_writer;
static struct writer_ready ready;

/** Straight from the vDSO: libc's may be interposed by a library that fakes the time. */
static void find_clock(void)
{
	struct object vdso;
	if (object_find((const void *)getauxval(AT_SYSINFO_EHDR), &vdso))
		library.clock_gettime = object_symbol(&vdso, "__vdso_clock_gettime");
	if (!library.clock_gettime)
		library.clock_gettime = clock_gettime_by_syscall;
}

static int parent_of(int pid)
{
	char path[32], status[128];
	text_append(append_number(stpcpy(path, "/proc/"), (uint64_t)pid), path + sizeof(path),
		    "/stat");
	proc_read(AT_FDCWD, path, status, sizeof(status));
	return (int)proc_stat_field(status, 4);
}

static int greet_session(const char *name, struct register_reply *reply_ret, int *shm_fd_ret)
{
	text_append(library.session, library.session + sizeof(library.session), name);
	return writer_greet(library.session, REGISTER_PROCESS, NULL, reply_ret, shm_fd_ret);
}

/** @return 0 or -errno; -ECONNREFUSED where there is nothing more to say. */
static int find_writer(struct register_reply *reply_ret, int *shm_fd_ret)
{
	int rank = rank_from(environment_value);
	library.is_rank = rank != NO_RANK;
	const char *inherited = environment_value(SESSION_VARIABLE);
	if (inherited)
		return greet_session(inherited, reply_ret, shm_fd_ret);

	if (rank_is_left_out(environment_value("LO2S_RANKS"), rank))
		return -ECONNREFUSED;

	/* A program of a run may have dropped the variable and kept LD_PRELOAD. */
	int pid = (int)sys(getpid);
	for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++, pid = parent_of(pid)) {
		char alias[SESSION_NAME_SIZE];
		session_alias(pid, alias);
		int result = greet_session(alias, reply_ret, shm_fd_ret);
		if (result != -ECONNREFUSED)
			return result;
	}

	started_the_writer = true;
	if (spawn_writer(&ready))
		return greet_session(ready.session, reply_ret, shm_fd_ret);
	/* A name that nobody answers to keeps each descendant from repeating the error. */
	text_append(library.session, library.session + sizeof(library.session), "failed");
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
	long process = sys(mmap, NULL, sizeof(struct process_state), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (process < 0) {
		sys(munmap, shm, size);
		return (int)process;
	}
	sys(madvise, shm, size, MADV_DONTDUMP);
	/* Before Linux 4.14, only the fork handler clears it. */
	sys(madvise, process, sizeof(struct process_state), MADV_WIPEONFORK);
	library.shm = (struct shm *)shm;
	library.process = (struct process_state *)process;
	return 0;
}

static bool belongs_to_valgrind(const struct object *object, void *context)
{
	(void)context;
	for (const char *rest = object->path; *rest; rest++) {
		if (text_after(rest, "/vgpreload_core-"))
			return true;
	}
	return false;
}

static void join_run(void)
{
	find_clock();
	if (!slots_init()) {
		complain("nothing is recorded: the library needs glibc 2.34 or later", 0);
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
		/* A descendant's standard error is its own business; the summary tells of it. */
		if (result != -ECONNREFUSED && !environment_value(SESSION_VARIABLE))
			complain("this process runs unrecorded: it cannot join the writer",
				 -result);
		return;
	}
	identity_accept(&reply);
	identity_accept_clock(&reply);
	library.process->waits_at_exit = reply.waits_at_exit;
	/* It cannot map the rings, and would report our probing as the program's errors. */
	if (objects_visit(belongs_to_valgrind, NULL)) {
		library_turn_passive();
		return;
	}
	if (reply.event_mode == EVENT_MODE_DENIED)
		identity_introduce();
	if (library.settings.domains & DOMAIN_IO)
		stdio_start();
	kernel_start();
	library.domains = library.settings.domains;
}

uint32_t library_start(void)
{
	/* Until libc has initialised itself, the settings in the environment cannot be read. */
	if (!environ && !*program_invocation_name)
		return 0;
	real_functions_resolve();
	if (sandbox_is_inherited()) {
		library_turn_passive();
		return 0;
	}
	uint64_t mask = signals_block();
	uint32_t undecided = DOMAINS_UNDECIDED;
	if (atomic_compare_exchange_strong(&library.domains, &undecided, 0)) {
		int saved_errno = errno;
		join_run();
		errno = saved_errno;
	}
	signals_restore(mask);
	return library.domains;
}

void library_turn_passive(void)
{
	library.domains = 0;
	if (atomic_exchange(&library.passive, true) || !library.shm)
		return;
	library.shm->passive_processes++;
	library.process->gate = UINT32_MAX;
}

/** Has the steps that take libc's locks, which a wrapper called even earlier must not take. */
__attribute__((constructor)) static void on_load(int count, char **arguments)
{
	int saved_errno = errno;
	recording(DOMAIN_THREADS);
	if (started_the_writer && !library.passive)
		environment_join_run(arguments + count + 1, ready.variables);
	if (library.shm && !library.passive) {
		prepare_stack_for_copies();
		processes_follow_forks();
		exit_wait_for_trace();
	}
	errno = saved_errno;
}
