/* Sleeps that hold up the whole program. */
#include "report/analysis/core/findings.h"
#include "report/analysis/waits/waits.h"
#include "report/analysis/wall_clock.h"

/** A thread that has been woken still counts as blocked, until it has a CPU. */
#define LONGEST_WAKE_UP (200 * NS_PER_US)

struct state {
	struct run *run;
};

static const struct finding_kind sleeping_kind = {
	.name = "sleeping",
	.title = "Sleeping",
	.advice = "Wait for the event itself, as with a condition variable, poll or waitpid, or "
		  "sleep for less time.",
};

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

/** Whether only another thread or process of the program can end the wait. */
static bool waits_for_program(const struct run *run, const struct thread_wait *wait)
{
	/* A wait for storage that was not seen has not kept its thread busy. */
	if (wait->reason == REASON_FILE || wait->reason == REASON_PAGE_FAULT)
		return !wait->weight;
	bool is_external = wait->reason == REASON_UNKNOWN || wait->reason == REASON_NETWORK ||
			   wait->reason == REASON_PIPE || wait->reason == REASON_OTHER;
	return !is_external && !is_timed_wait(run, wait->context);
}

/**
 * While no thread is busy, something outside or a timer holds up the run. A sleep is known to do so
 * only for the time that no other such wait could explain: it may be a mere heartbeat.
 */
static void finish(struct state *state)
{
	struct run *run = state->run;
	AUTO_ARRAY context_amounts slept = { 0 };
	uint64_t external = 0;
	double count = 0;
	array_for_each (wait, waits_of(run)) {
		if (wait->reason == REASON_SLEEP) {
			add_to_context(&slept, wait->context, wait->time);
			count += wait->count;
		} else if (!waits_for_program(run, wait)) {
			external += wait->time;
		} else {
			external += min_u64(wait->time, scale(LONGEST_WAKE_UP, wait->count));
		}
	}
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &slept);
	uint64_t all = sum_of_lines(&lines), held_up = excess(all_blocked_time(run), external);
	array_for_each (line, &lines)
		line->amount = min_u64(line->amount, excess(held_up, all - line->amount));
	array_keep_if(line, &lines, line->amount);
	AUTO_FREE char *evidence = xasprintf("The program sleeps, for %s at a time on average, "
					     "while none of its threads has anything to do.",
					     say_time(count > 0 ? scale(all, 1 / count) : 0).text);
	add_finding_of_lines(run, &sleeping_kind, &lines, evidence);
}

const struct analysis sleeping_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};
