#include "writer/main/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/log.h"
#include "base/procfs.h"
#include "collectors/collection.h"
#include "protocol/output_folder.h"
#include "protocol/sockets.h"

/**
 * The same number in all ranks of a job on this node.
 *
 * @param starter_pid The process that the MPI launcher has started.
 */
static uint64_t job_key(int starter_pid)
{
	static const char *const variables[] = { "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
						 "SLURM_JOB_ID", "SLURM_STEP_ID" };
	uint64_t key = 0;
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		for (const char *letter = getenv(variables[i]); letter && *letter; letter++)
			key = key * 257 + (unsigned char)*letter;
	struct task_status starter;
	if (!key && task_status_read(starter_pid, WHOLE_PROCESS, &starter))
		key = (uint64_t)starter.parent_pid;
	return key;
}

int take_role_among_ranks(struct collector_context *context)
{
	if (own_rank() == NO_RANK || context->mode == MODE_ATTACHED)
		return -1;
	int first_rank = run_options.ranks ? rank_list_next(run_options.ranks, 0) : 0;
	context->is_secondary_rank = own_rank() != first_rank;
	if (!collectors_want_node(collector_table))
		return -1;
	/* An abstract name needs no file, and is free again however its holder ends. */
	int starter_pid = context->mode == MODE_LAUNCHED ? getppid() : context->first_pid;
	AUTO_FREE char *name = xasprintf("lo2s/node/%u/%" PRIx64, getuid(), job_key(starter_pid));
	struct sockaddr_un address;
	socklen_t size = socket_abstract_address(name, SOCKET_HANDSHAKES, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) != 0 && errno == EADDRINUSE) {
		context->node_is_taken = true;
		/* What would have followed all CPUs follows this rank's program instead. */
		run_options.all_cpus = false;
		run_options.cgroup = NULL;
	}
	return fd;
}

/** That of the launcher which has given us our rank, or NO_RANK. */
static int job_size(void)
{
	static const char *const variables[][2] = {
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "PMI_RANK", "PMI_SIZE" },
		{ "PMI_ID", "PMI_SIZE" },
		{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
	};
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *size = getenv(variables[i][1]);
		if (getenv(variables[i][0]))
			return size ? rank_read_number(&size) : NO_RANK;
	}
	return NO_RANK;
}

bool join_job(struct folder *folder)
{
	int rank = own_rank() == NO_RANK ? 0 : own_rank();
	AUTO_FREE char *name = xasprintf("%s/%d", run_options.job_folder, rank);
	AUTO_FREE char *size = xasprintf("%d", job_size());
	if (job_size() != NO_RANK)
		append_text(&name, RANK_SIZE_SEPARATOR, size);
	if (!folder_create(folder, name))
		return false;
	/* It stays open, as its lock tells that we may still have something to say. */
	int fd = openat(folder->fd, MESSAGES_NAME, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		return true;
	flock(fd, LOCK_EX);
	if (!log_enabled(LOG_VERBOSE))
		log_divert(fd);
	return true;
}

void warn_of_wrong_order(int first_pid)
{
	const char *program = run_options.arguments[0];
	struct task_status first;
	if (!program && task_status_read(first_pid, WHOLE_PROCESS, &first))
		program = first.name;
	if (program && !strcmp(basename(program), "srun"))
		log_warning("only srun itself is recorded, as Slurm's daemons start the ranks; "
			    "record them with: lo2s-run srun [options] PROGRAM");
	else if (run_options.ranks && own_rank() == NO_RANK)
		log_warning(
			"--ranks has no effect, as this is no rank and all that it starts is in "
			"one trace; to choose ranks, use: lo2s-run --ranks LIST mpirun [options] "
			"PROGRAM");
}
