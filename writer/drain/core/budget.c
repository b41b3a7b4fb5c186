#include "writer/drain/core/budget.h"

#include "base/tsc.h"

#define FIRST_HALVING (32 * NS_PER_S)
/* Before the first halving. */
#define LONG_TIME NS_PER_MS
#define EVENT_COST (10 * NS_PER_MS)
#define WINDOW_SPACING NS_PER_S
#define TOTALS_PERIOD (NS_PER_S / 4)
/** Each sample holds up a whole team, so their rate is halved a few times before all else. */
#define FIRST_SAMPLE_HALVING (2 * NS_PER_S)
#define EARLY_SAMPLE_HALVINGS 3
/** A longer call is worth an event in any run. */
#define MAX_LONG_TIME NS_PER_S
/** Two comparisons that are this far apart give the TSC's rate to a ten-thousandth. */
#define SHORTEST_CALIBRATION NS_PER_MS

static uint64_t read_tsc(void)
{
	return tsc_read(true);
}

void budget_init(struct budget *budget, const struct drain_setup *setup)
{
	*budget = (struct budget){ .setup = setup };
	if (setup->settings->uses_tsc)
		clock_map_init(&budget->tsc, setup->clock, read_tsc);
}

/** One at @p first, and one more each time that the time has doubled. */
static unsigned halvings_by_time(uint64_t elapsed, uint64_t first, unsigned most)
{
	unsigned count = 0;
	while (count < most && elapsed >= first << count)
		count++;
	return count;
}

/** Each third of the remaining room then lasts longer than the one before. */
static unsigned halvings_by_size(const struct spool_writer *spool)
{
	unsigned count = 0;
	double room = 1 - spool_fill(spool);
	while (count < MAX_SAMPLE_WEIGHT_BITS && room < 2.0 / 3) {
		room *= 1.5;
		count++;
	}
	return count;
}

static void update_halvings(struct budget *budget, uint64_t elapsed)
{
	unsigned by_time = halvings_by_time(elapsed, FIRST_HALVING, MAX_SAMPLE_WEIGHT_BITS);
	unsigned by_size = halvings_by_size(budget->setup->spool);
	budget->halvings = (unsigned)max_u64(max_u64(by_time, by_size), budget->halvings);
	unsigned most_early = budget->setup->period_is_default ? EARLY_SAMPLE_HALVINGS : 0;
	unsigned early = halvings_by_time(elapsed, FIRST_SAMPLE_HALVING, most_early);
	budget->weight_bits = (unsigned)max_u64(early, budget->halvings);
}

static void publish(const struct budget *budget)
{
	const struct clock_map *tsc = &budget->tsc;
	bool uses_tsc = budget->setup->settings->uses_tsc;
	if (uses_tsc && tsc->newest.time - tsc->oldest.time < SHORTEST_CALIBRATION)
		return;
	double ns_per_tick = uses_tsc ? tsc->slope : 1;
	struct fold_schedule *schedule = &budget->setup->shm->schedule;
	schedule->long_ns = budget->long_time;
	schedule->event_cost = (uint64_t)((double)budget->event_cost / ns_per_tick);
	schedule->window_start = budget_ticks(budget, budget->window_start);
	schedule->window_spacing = (uint64_t)((double)budget->window_spacing / ns_per_tick);
	schedule->window_length = (uint64_t)((double)WINDOW_LENGTH / ns_per_tick);
	schedule->ns_per_tick = (uint64_t)(ns_per_tick * (1 << TICK_FRACTION_BITS) + 0.5);
}

void budget_update(struct budget *budget, uint64_t time)
{
	if (budget->setup->settings->uses_tsc)
		clock_map_update(&budget->tsc);
	if (!budget_is_limited(budget))
		return;
	if (!budget->start)
		budget->start = max_u64(time, budget->setup->window_start);
	uint64_t elapsed = excess(time, budget->start);
	update_halvings(budget, elapsed);
	budget->long_time = min_u64(LONG_TIME << budget->halvings, MAX_LONG_TIME);
	budget->event_cost = EVENT_COST << budget->halvings;
	budget->window_spacing = WINDOW_SPACING << budget->halvings;
	budget->totals_period = min_u64(TOTALS_PERIOD << budget->halvings, elapsed / 32);
	/* By the wall clock, so that the ranks on other nodes have the same windows. */
	uint64_t wall_offset = clock_read(CLOCK_REALTIME) - trace_time(budget->setup->clock);
	budget->window_start = excess(time, (time + wall_offset) % budget->window_spacing);
	publish(budget);
}

uint64_t budget_window_at(const struct budget *budget, uint64_t time)
{
	int64_t spacing = (int64_t)budget->window_spacing;
	int64_t distance = (int64_t)(time - budget->window_start) % spacing;
	uint64_t phase = (uint64_t)(distance < 0 ? distance + spacing : distance);
	return phase < WINDOW_LENGTH ? time - phase : 0;
}
