#include "writer/main/ranks.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/procfs.h"
#include "protocol/sockets.h"

/** The same number in all ranks of a job on this node. */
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

/** An abstract name needs no file, and is free again however its holder ends. */
static bool claim_node(struct rank_role *role, int starter_pid)
{
	AUTO_FREE char *name = xasprintf("lo2s/node/%u/%" PRIx64, getuid(), job_key(starter_pid));
	struct sockaddr_un address;
	socklen_t size = session_address(name, &address);
	role->node_claim_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	return role->node_claim_fd < 0 ||
	       !bind(role->node_claim_fd, (struct sockaddr *)&address, size) || errno != EADDRINUSE;
}

static bool wants_node(const struct collector_settings *wanted)
{
	const struct system_counter_settings *counters = &wanted->system_counters;
	return wanted->all_cpus || wanted->block_io || wanted->energy || wanted->sensors ||
	       wanted->knobs.count || wanted->plugins.count || counters->events.count ||
	       counters->config || counters->ldms_config;
}

struct rank_role rank_role_take(struct options *options, int starter_pid)
{
	struct rank_role role = { .node_claim_fd = -1 };
	int rank = own_rank();
	if (rank == NO_RANK)
		return role;
	struct collector_settings *wanted = &options->collectors;
	role.is_follower = rank != (options->ranks ? rank_list_next(options->ranks, 0) : 0);
	role.leaves_node = wants_node(wanted) && !claim_node(&role, starter_pid);
	wanted->skips_once_plugins = role.is_follower;
	wanted->skips_host_plugins = role.leaves_node;
	if (!role.leaves_node)
		return role;
	options->all_cpus_sampling = wanted->all_cpus = wanted->block_io = false;
	wanted->energy = wanted->sensors = false;
	wanted->cgroup = wanted->system_counters.config = wanted->system_counters.ldms_config =
		NULL;
	wanted->knobs.count = wanted->system_counters.events.count = 0;
	if (role.is_follower)
		wanted->plugins.count = 0;
	return role;
}

void warn_of_wrong_order(const struct options *options, int first_pid)
{
	const char *program = options->arguments[0];
	struct task_status first;
	if (!program && task_status_read(first_pid, WHOLE_PROCESS, &first))
		program = first.name;
	if (program && !strcmp(basename(program), "srun"))
		log_warning("only srun itself is recorded, as Slurm's daemons start the ranks; put "
			    "lo2s-run after it: srun [options] lo2s-run PROGRAM");
	else if (options->ranks && own_rank() == NO_RANK)
		log_warning(
			"--ranks has no effect, as this is no rank and all that it starts is in "
			"one trace; to choose ranks, use: mpirun [options] lo2s-run --ranks LIST "
			"PROGRAM");
}
