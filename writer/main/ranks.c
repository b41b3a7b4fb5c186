#include "writer/main/ranks.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/procfs.h"
#include "collectors/collection.h"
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

void warn_of_wrong_order(int first_pid)
{
	const char *program = run_options.arguments[0];
	struct task_status first;
	if (!program && task_status_read(first_pid, WHOLE_PROCESS, &first))
		program = first.name;
	if (program && !strcmp(basename(program), "srun"))
		log_warning("only srun itself is recorded, as Slurm's daemons start the ranks; put "
			    "lo2s-run after it: srun [options] lo2s-run PROGRAM");
	else if (run_options.ranks && own_rank() == NO_RANK)
		log_warning(
			"--ranks has no effect, as this is no rank and all that it starts is in "
			"one trace; to choose ranks, use: mpirun [options] lo2s-run --ranks LIST "
			"PROGRAM");
}
