#include "writer/main/shm_mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/procfs.h"
#include "protocol/kernel_files.h"

#define FEWEST_SLOTS 4
/* Not the machine's, or a ring would take 16 times the memory on some. */
#define RING_PAGE_SIZE (4 * KIB)
#define FIRST_INSTANCES 200000
#define SLOTS_PER_FOLD_AREA (SHM_MAX_SLOTS / SHM_MAX_FOLD_AREAS)
/* So that it shrinks with the rest. At full size it holds some 20,000 call paths. */
#define CALL_PATH_CACHE_PER_SLOT KIB

/** The kernel has then checked that all CPUs agree, and its raw clock is linear in the TSC. */
static bool runs_on_tsc(clockid_t clock)
{
	AUTO_FREE char *clocksource =
		read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
	return clock == CLOCK_MONOTONIC_RAW && clocksource &&
	       !strcmp(clocksource, ARCH_TSC_CLOCKSOURCE "\n");
}

static uint32_t choose_first_instances(uint64_t spool_limit)
{
	/* An instance takes some 10 bytes of the spool. */
	return run_options.full_detail ? 0 : (uint32_t)min_u64(FIRST_INSTANCES, spool_limit / 100);
}

static struct shm_settings choose_settings(const struct run_plan *plan, uint64_t spool_limit)
{
	struct stat error_output = { 0 };
	fstat(STDERR_FILENO, &error_output);
	struct kernel_choice kernel = run_options.kernel_choice;
	if (kernel_has(&kernel, KERNEL_IDLE_TIME))
		kernel.idle_before = proc_idle_time();
	bool wraps_io = run_options.posix_io || kernel.mask & KERNEL_SOCKET_MASK;
	return (struct shm_settings){
		.domains = DOMAIN_THREADS | (wraps_io ? DOMAIN_IO : 0) |
			   (run_options.openmp ? DOMAIN_OPENMP : 0) |
			   (run_options.mpi ? DOMAIN_MPI : 0) |
			   plan->accelerators * DOMAIN_FIRST_ACCELERATOR,
		.clock = run_options.clock,
		.uses_tsc = runs_on_tsc(run_options.clock),
		.slot_count = SHM_MAX_SLOTS,
		.ring_size = (uint32_t)max_u64(run_options.ringbuf_pages * RING_PAGE_SIZE,
					       SHM_ALIGNMENT),
		/* More than the team that any program starts once. */
		.inherit_after = 2 * (uint32_t)sysconf(_SC_NPROCESSORS_ONLN) + 4,
		.has_perf = plan->thread_events != NULL,
		.has_counters = plan->threads_have_counters,
		.stack_bytes = plan->stack_bytes,
		.stderr_device = error_output.st_dev,
		.stderr_inode = error_output.st_ino,
		.kernel = kernel,
		.hides_io = wraps_io && !run_options.posix_io,
		.starts_paused = run_options.start_paused,
		.readout_interval = run_options.readout_interval_ns,
		.first_instances = choose_first_instances(spool_limit),
		.ptracer = plan->needs_ptracer ? getpid() : 0,
	};
}

static bool try_to_map(struct shm_mapping *shared)
{
	struct shm_settings *settings = &shared->settings;
	if (settings->domains != DOMAIN_THREADS)
		settings->call_path_cache_size = (uint32_t)align_up(
			settings->slot_count * CALL_PATH_CACHE_PER_SLOT, SHM_ALIGNMENT);
	settings->fold_area_count =
		settings->first_instances ? settings->slot_count / SLOTS_PER_FOLD_AREA : 0;
	shared->size = shm_fold_area_offset(settings, settings->fold_area_count);
	/* Most of a limited address space must be left for unwinding and converting. */
	size_t space = resource_limit(RLIMIT_AS).rlim_cur;
	errno = ENOMEM;
	if (shared->size > space / 4 || ftruncate(shared->fd, (off_t)shared->size) != 0)
		return false;
	void *memory = mmap(NULL, shared->size, PROT_READ | PROT_WRITE, MAP_SHARED, shared->fd, 0);
	shared->shm = memory == MAP_FAILED ? NULL : memory;
	return shared->shm;
}

static void hold_mutex(struct shm *shm)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shm->writer_alive, &attributes);
	pthread_mutex_lock(&shm->writer_alive);
	pthread_mutexattr_destroy(&attributes);
}

bool shm_mapping_create(struct shm_mapping *shared, const struct run_plan *plan,
			uint64_t spool_limit)
{
	*shared = (struct shm_mapping){ .fd = memfd_create("lo2s", MFD_CLOEXEC | MFD_ALLOW_SEALING),
					.settings = choose_settings(plan, spool_limit) };
	struct shm_settings *settings = &shared->settings;
	/* Limits on file size and address space are met with smaller rings, then with fewer. */
	while (shared->fd >= 0 && !try_to_map(shared) && settings->slot_count > FEWEST_SLOTS) {
		if (settings->ring_size > SHM_ALIGNMENT && settings->slot_count <= 1024)
			settings->ring_size /= 2;
		else
			settings->slot_count /= 2;
	}
	/* Sealed, as a program that shrank it would crash the writer; and against more seals. */
	if (!shared->shm ||
	    fcntl(shared->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
		return log_fail("cannot create the shared memory for event rings: %m; raise ulimit "
				"-v and -f");
	struct shm *shm = shared->shm;
	madvise(shm, shared->size, MADV_DONTDUMP);
	shm->settings = *settings;
	for (size_t i = 0; plan->thread_events && i < THREAD_EVENT_COUNT; i++)
		shm->events[i].attr = plan->thread_events[i];
	shm->progress = 1;
	hold_mutex(shm);
	return true;
}
