/* --accel nec: where the tasks of NEC's vector engines are, and what they count. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/procfs.h"
#include "collectors/accelerators/options.h"
#include "collectors/collector.h"
#include "collectors/helper.h"
#include "collectors/nec/options.h"
#include "collectors/nec/protocol.h"

/** The bits above are no part of the count. */
#define COUNTER_MASK ((UINT64_C(1) << 56) - 1)
#define EXECUTED_INSTRUCTIONS 0

/* As VEOS sets them up unless VE_PERF_MODE says otherwise. */
static const char *const counter_names[ENGINE_COUNTERS][2] = {
	{ "EX", "Instructions executed" },
	{ "VX", "Vector instructions executed" },
	{ "FPEC", "Floating-point elements" },
	{ "VE", "Vector elements" },
	{ "VECC", "Cycles of vector execution" },
	{ "L1MCC", "Cycles of L1 cache misses" },
	{ "VE2", "Vector elements, second counter" },
	{ "VAREC", "Cycles of vector arithmetic" },
	{ "VLDEC", "Cycles of vector loads" },
	{ "PCCC", "Cycles of port conflicts" },
	{ "VLPC", "Packets of vector loads" },
	{ "VLEC", "Elements of vector loads" },
	{ "VLCME", "Elements of vector loads that missed the cache" },
	{ "FMAEC", "Elements of fused multiply-adds" },
	{ "PTCC", "Cycles of throttling for power" },
	{ "TTCC", "Cycles of throttling for heat" },
};

/* The writer's end of lo2s-nec-reader. Stop one with helper_end(). */

#define ANSWER_TIMEOUT_S 10

static bool receive(const struct helper *reader, void *message, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(reader->socket, message, size, 0)) == (ssize_t)size;
}

/** @return As helper_start(). */
static char *reader_start(struct helper *reader, struct discovery *ret)
{
	char *reason = helper_start(reader, (char *[]){ READER_PROGRAM, NULL }, HELPER_IS_SILENT);
	if (reason)
		return reason;
	setsockopt(reader->socket, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ ANSWER_TIMEOUT_S, 0 }, sizeof(struct timeval));
	bool has_answered = receive(reader, ret, sizeof(*ret));
	if (has_answered && !*ret->reason)
		return NULL;
	helper_end(reader);
	return xstrdup(has_answered ? ret->reason
				    : "libveosinfo crashes or hangs; see vecmd state get");
}

/** @return false if the process has died or hangs. It is then stopped. */
static bool reader_ask(struct helper *reader, struct request request, struct reply *ret)
{
	if (send(reader->socket, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
	    receive(reader, ret, sizeof(*ret)))
		return true;
	helper_end(reader);
	return false;
}

/* Each task of a vector engine has a thread of ve_exec on the host, with the same id. */

#define VE_MACHINE 251
/** The program comes after the few options of ve_exec. */
#define MAX_ARGUMENTS 32

/** @return The id of its process, or 0 if it has ended. */
static int host_task_process(int task)
{
	AUTO_FREE char *status = read_text("/proc/%d/status", task);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;
	return line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static bool is_for_engine(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Ehdr header;
	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == VE_MACHINE;
}

/** @return The path of the engine's executable, or NULL. The caller frees it. */
static char *host_task_program(int task)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/cmdline", task), *argument = NULL;
	AUTO_FCLOSE FILE *arguments = fopen(name, "re");
	size_t capacity = 0;
	for (int i = 0;
	     arguments && i < MAX_ARGUMENTS && getdelim(&argument, &capacity, '\0', arguments) > 0;
	     i++) {
		AUTO_FREE char *path = *argument == '/'
					       ? xstrdup(argument)
					       : xasprintf("/proc/%d/cwd/%s", task, argument);
		if (is_for_engine(path))
			return realpath(path, NULL);
	}
	return NULL;
}

struct task {
	int id;
	bool is_sampled;    /**< Not if it is another program's, or has ended. */
	bool has_ended;	    /**< If it is listed again, it has run another program. */
	bool is_listed;	    /**< During a check. */
	uint64_t last_time; /**< 0 before its first reading. */
	uint64_t last[ENGINE_COUNTERS];
	union metric_value totals[ENGINE_COUNTERS];
};

struct engine {
	const struct engine_info *info;
	ARRAY(struct task) tasks;
	bool has_failed;
};

struct nec {
	const struct collector_context *context;
	struct helper reader;
	struct discovery discovery;
	struct engine engines[MAX_ENGINES];
	uint32_t metric;
	uint64_t check_due;
	uint64_t reading_due; /**< 0 while there is no task to read. */
	uint64_t missed;
	bool has_met_refusal;
};

static struct device_task name_of(const struct engine *engine, const struct task *task)
{
	return (struct device_task){ .accelerator = ACCELERATOR_NEC,
				     .device = (uint32_t)engine->info->number,
				     .id = task->id };
}

static void end_task(struct nec *nec, const struct engine *engine, struct task *task)
{
	if (task->last_time)
		sink_task_end(nec->context->sink, name_of(engine, task), task->last_time);
	*task = (struct task){ .id = task->id, .has_ended = true };
}

static void forget_tasks(struct nec *nec, struct engine *engine)
{
	array_for_each (task, &engine->tasks)
		end_task(nec, engine, task);
	array_free(&engine->tasks);
}

static void give_up(struct nec *nec, struct engine *engine, const char *cause)
{
	sink_loss(nec->context->sink, 1,
		  "--accel nec: vector engine %d was not read to the end: %s; see vecmd state get",
		  engine->info->number, cause);
	engine->has_failed = true;
}

static void take_listed(struct nec *nec, struct engine *engine, int id)
{
	struct task *found = NULL;
	array_for_each (task, &engine->tasks)
		if (task->id == id)
			found = task;
	if (!found) {
		array_append(&engine->tasks, (struct task){ .id = id, .has_ended = true });
		found = &engine->tasks.items[engine->tasks.count - 1];
	}
	if (found->has_ended)
		found->is_sampled =
			run_options.all_cpus ||
			process_descends_from(host_task_process(id), nec->context->first_pid);
	found->has_ended = false;
	found->is_listed = true;
}

static void check_engine(struct nec *nec, struct engine *engine)
{
	AUTO_FREE char *list = read_text("%s/task_id_all", engine->info->folder);
	if (!list) {
		AUTO_FREE char *cause = xasprintf("its task_id_all cannot be read (%m)");
		give_up(nec, engine, cause);
		return;
	}
	for (char *word = list, *end;; word = end) {
		long id = strtol(word, &end, 10);
		if (end == word)
			break;
		/* The tasks of other PID namespaces are listed as 0. */
		if (id > 0 && id <= INT32_MAX)
			take_listed(nec, engine, (int)id);
	}
	size_t kept = 0;
	array_for_each (task, &engine->tasks) {
		if (task->is_listed)
			engine->tasks.items[kept++] = *task;
		else
			end_task(nec, engine, task);
	}
	engine->tasks.count = kept;
	array_for_each (task, &engine->tasks)
		task->is_listed = false;
}

static void record(struct nec *nec, const struct engine *engine, struct task *task,
		   const struct reply *reply, uint64_t time)
{
	const struct collector_context *context = nec->context;
	struct device_task name = name_of(engine, task);
	if (!task->last_time) {
		AUTO_FREE char *program = host_task_program(task->id);
		sink_task_begin(context->sink, name, time, nec_settings.readout_interval_ns,
				program);
	}
	uint64_t executed = task->totals[EXECUTED_INSTRUCTIONS].count;
	for (size_t i = 0; i < ENGINE_COUNTERS; i++) {
		/* A thread starts with its creator's values. One that falls has begun again. */
		uint64_t value = reply->counters[i] & COUNTER_MASK;
		if (task->last_time)
			task->totals[i].count +=
				value < task->last[i] ? value : value - task->last[i];
		task->last[i] = value;
	}
	/* A task that sleeps has an address too. */
	if (task->totals[EXECUTED_INSTRUCTIONS].count != executed)
		sink_task_sample(context->sink, name, time, reply->address);
	sink_task_reading(context->sink, name, nec->metric, time, task->totals, ENGINE_COUNTERS);
	task->last_time = time;
}

static void take_error(struct nec *nec, const struct engine *engine, struct task *task, int error)
{
	if (error == ESRCH) {
		end_task(nec, engine, task);
	} else if (error == EPERM) {
		task->is_sampled = false;
		if (!nec->has_met_refusal)
			sink_note(nec->context->sink,
				  "--accel nec: other users' tasks are missing; only root may read "
				  "them");
		nec->has_met_refusal = true;
	} else {
		sink_loss(nec->context->sink, 1,
			  "--accel nec: readings on vector engine %d failed (%s); see the log of "
			  "VEOS",
			  engine->info->number, strerror(error));
	}
}

static void read_task(struct nec *nec, struct engine *engine, struct task *task)
{
	/* Another engine's VEOS may have ended the last reader. */
	if (!nec->reader.pid) {
		AUTO_FREE struct discovery *again = xcalloc(1, sizeof(*again));
		AUTO_FREE char *reason = reader_start(&nec->reader, again);
		if (reason) {
			give_up(nec, engine, READER_PROGRAM " does not start again");
			return;
		}
	}
	const struct collector_context *context = nec->context;
	struct reply reply;
	uint64_t before = trace_time(context->clock);
	if (!reader_ask(&nec->reader, (struct request){ engine->info->number, task->id }, &reply)) {
		give_up(nec, engine, "VEOS does not answer");
		return;
	}
	uint64_t time = before + (trace_time(context->clock) - before) / 2;
	if (reply.error)
		take_error(nec, engine, task, reply.error);
	else
		record(nec, engine, task, &reply, time);
}

static size_t count_sampled(const struct nec *nec)
{
	size_t count = 0;
	for (int i = 0; i < nec->discovery.count; i++)
		array_for_each (task, &nec->engines[i].tasks)
			if (task->is_sampled)
				count++;
	return count;
}

static void report_missed(struct nec *nec)
{
	if (nec->missed)
		sink_loss(nec->context->sink, nec->missed,
			  "--accel nec: readings were skipped, as earlier ones took too long; "
			  "raise --nec-readout-interval");
	nec->missed = 0;
}

static void visit_engines(struct nec *nec, void (*visit)(struct nec *nec, struct engine *engine))
{
	for (int i = 0; i < nec->discovery.count; i++) {
		struct engine *engine = &nec->engines[i];
		if (!engine->has_failed)
			visit(nec, engine);
		if (engine->has_failed)
			forget_tasks(nec, engine);
	}
}

static void read_engine(struct nec *nec, struct engine *engine)
{
	array_for_each (task, &engine->tasks)
		if (task->is_sampled && !engine->has_failed)
			read_task(nec, engine, task);
}

static uint64_t read_nec(void *state, uint64_t now, bool is_last)
{
	struct nec *nec = state;
	const struct collector_context *context = nec->context;
	if (is_last || now >= context->window_end)
		return COLLECTOR_NEVER_DUE;
	if (now < context->window_start)
		return context->window_start;
	uint64_t interval = nec_settings.readout_interval_ns;
	if (nec->reading_due && now > nec->reading_due) {
		uint64_t rounds = (now - nec->reading_due) / interval;
		nec->missed += rounds * count_sampled(nec);
		nec->reading_due += rounds * interval;
	}
	if (now >= nec->check_due) {
		visit_engines(nec, check_engine);
		report_missed(nec);
		nec->check_due = now + nec_settings.check_interval_ns;
	}
	if (now >= nec->reading_due) {
		visit_engines(nec, read_engine);
		nec->reading_due = (nec->reading_due ? nec->reading_due : now) + interval;
	}
	if (count_sampled(nec))
		return min_u64(nec->reading_due, nec->check_due);
	nec->reading_due = 0;
	return nec->check_due;
}

static bool open_nec(void *state, const struct collector_context *context)
{
	struct nec *nec = state;
	AUTO_FREE char *reason = reader_start(&nec->reader, &nec->discovery);
	if (reason)
		return log_fail("cannot use --accel nec: %s", reason);
	nec->context = context;
	for (int i = 0; i < nec->discovery.count; i++)
		nec->engines[i].info = &nec->discovery.engines[i];
	struct metric_member members[ENGINE_COUNTERS];
	for (size_t i = 0; i < ENGINE_COUNTERS; i++)
		members[i] = (struct metric_member){ .name = counter_names[i][0],
						     .unit = "#",
						     .description = counter_names[i][1],
						     .mode = METRIC_ACCUMULATED_START };
	nec->metric = sink_metric(context->sink, members, ENGINE_COUNTERS);
	return true;
}

static void close_nec(void *state)
{
	struct nec *nec = state;
	report_missed(nec);
	visit_engines(nec, forget_tasks);
	helper_end(&nec->reader);
}

static void check_nec(check_printer *print)
{
	struct helper reader;
	AUTO_FREE struct discovery *discovery = xcalloc(1, sizeof(*discovery));
	AUTO_FREE char *reason = reader_start(&reader, discovery);
	helper_end(&reader);
	print("--accel nec", reason);
}

static bool is_wanted(void)
{
	return accelerator_is_chosen(ACCELERATOR_NEC);
}

const struct collector nec_collector = {
	.name = "NEC's vector engines",
	.state_size = sizeof(struct nec),
	.is_wanted = is_wanted,
	.open = open_nec,
	.read = read_nec,
	.close = close_nec,
	.check = check_nec,
	.start_timeout_ns = COLLECTOR_OWN_TIMEOUTS,
};
