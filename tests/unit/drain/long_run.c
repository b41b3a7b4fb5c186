#include "tests/unit/drain/long_run.h"

#include "protocol/omp_records.h"

/* No such process exists, so nothing is read from /proc. */
#define PID (1 << 30)
#define START NS_PER_S
#define CONSTRUCTS 3
#define REGION_NS 16000
#define BARRIER_NS 2000
#define SAMPLE_NS NS_PER_MS
#define CHECKPOINT_NS (NS_PER_S * 3 / 4)

/** A real thread reads it from the shared memory. */
static const struct fold_schedule *schedule_of(const struct long_run *run)
{
	return &run->rig.shm->schedule;
}

static int thread_count(const struct long_run *run)
{
	return (int)run->rig.settings.slot_count;
}

static void send(struct long_run *run, int rank, const void *record)
{
	if (!rig_record(&run->rig, rank, record))
		abort();
}

static void send_omp(struct long_run *run, int rank, enum record_kind kind, uint32_t detail,
		     uint64_t time, uint64_t id, uint64_t code)
{
	uint16_t size =
		kind == RECORD_OMP_FORK ? sizeof(struct fork_record) : sizeof(struct omp_record);
	send(run, rank,
	     &(struct fork_record){ .omp = { { (uint16_t)kind, size, detail, time }, id, code } });
}

static void send_site(struct long_run *run, int rank, enum site_kind kind, uint32_t site,
		      uint64_t time)
{
	send(run, rank,
	     &(struct site_record){ { RECORD_SITE, sizeof(struct site_record), kind, time },
				    (uint32_t)rank,
				    site,
				    .serial = site,
				    .is_past_first = true });
}

/** Each construct has two sites: its region's, and after that its barrier's. */
static void send_region(struct long_run *run, uint32_t construct, bool binds)
{
	uint64_t start = run->time, barrier = start + REGION_NS - BARRIER_NS;
	uint64_t threads = (uint64_t)thread_count(run), site = 1 + 2 * construct;
	send_omp(run, 0, RECORD_OMP_FORK, (uint32_t)threads, start, 1, 0x1000 + 0x100 * construct);
	for (int rank = 0; rank < thread_count(run); rank++) {
		uint64_t begin = start + 100 + (uint64_t)rank;
		send_omp(run, rank, RECORD_OMP_TEAM_BEGIN, (uint32_t)rank, begin, rank ? 1 : 0,
			 threads);
		if (binds)
			send_site(run, rank, rank ? SITE_MEMBER : SITE_FORK, (uint32_t)site, begin);
		send_omp(run, rank, RECORD_OMP_ENTER, OMP_IMPLICIT_BARRIER,
			 barrier + (uint64_t)rank, 0, 0);
		if (binds)
			send_site(run, rank, SITE_CONSTRUCT, (uint32_t)site + 1,
				  barrier + (uint64_t)rank);
	}
	run->time += REGION_NS;
	send_omp(run, 0, RECORD_OMP_JOIN, 0, run->time - 1, 0, 0);
	run->regions++;
}

static struct site *site_of(struct long_run *run, int rank, uint64_t site)
{
	struct fold_area *area = (void *)((char *)run->rig.shm +
					  shm_fold_area_offset(&run->rig.settings, (uint32_t)rank));
	return &area->sites[site];
}

/** Adds the regions that the time has had room for, and that were not sent. */
static void fold_regions(struct long_run *run)
{
	uint64_t count = ((run->time - START) / REGION_NS - run->regions) / CONSTRUCTS;
	run->regions += CONSTRUCTS * count;
	run->folded_regions += CONSTRUCTS * count;
	for (int rank = 0; rank < thread_count(run); rank++) {
		for (uint64_t index = 1; index <= UINT64_C(2) * CONSTRUCTS; index++) {
			struct site *site = site_of(run, rank, index);
			uint64_t *values = site->totals.values,
				 time = index % 2 ? REGION_NS : BARRIER_NS;
			site->serial = index;
			site->last_end = run->time;
			values[TOTAL_COUNT] += count;
			values[TOTAL_TIME] += count * time;
			values[TOTAL_LONGEST] = 4 * time;
			for (size_t i = 0; i < 4; i++)
				values[TOTAL_HISTOGRAM + histogram_bucket(time) - 1 + i] +=
					(count + i) / 4;
		}
	}
}

static void observe(struct long_run *run, int rank, enum observation_kind kind, uint64_t time)
{
	struct observation seen = { time, 0, kind, PID, PID + rank, .cpu = rank };
	seen.sample.address = 0x2000 + 4 * (time / SAMPLE_NS * 7 % 211);
	seen.sample.weight_bits = (uint8_t)run->weight_bits;
	observations_add(drain_inbox(run->rig.drain), &seen, 0);
}

static void send_samples(struct long_run *run)
{
	run->samples += UINT64_C(1) << run->weight_bits;
	run->time = max_u64(run->time, START + run->samples * SAMPLE_NS);
	for (int rank = 0; rank < thread_count(run); rank++)
		observe(run, rank, OBSERVED_SAMPLE, run->time);
}

static void send_outlier(struct long_run *run)
{
	for (int rank = 0; rank < thread_count(run); rank++) {
		observe(run, rank, OBSERVED_PREEMPTION, run->time + 1000);
		observe(run, rank, OBSERVED_SWITCH_IN, run->time + 9000);
	}
	send_region(run, (uint32_t)(run->regions % CONSTRUCTS), false);
}

void long_run_start(struct long_run *run, uint32_t threads, bool can_slow_sampling)
{
	*run = (struct long_run){ .can_slow_sampling = can_slow_sampling, .time = START };
	rig_start_with(&run->rig, 0, threads);
	spool_define(run->rig.spool, SPOOL_CLOCK_PAIR, FIELDS(START, START), NULL, 0);
	spool_define(run->rig.spool, SPOOL_SAMPLING, FIELDS(SAMPLE_NS, true, 0), "cpu-clock",
		     strlen("cpu-clock"));
	for (int rank = 0; rank < thread_count(run); rank++)
		send(run, rank,
		     &(struct owner_record){
			     { RECORD_OWNER, sizeof(struct owner_record), 0, START },
			     PID,
			     PID + rank,
			     0 });
	for (uint32_t construct = 0; construct < CONSTRUCTS; construct++)
		send_region(run, construct, true);
	drain_advance(run->rig.drain, run->time);
}

static void send_regions(struct long_run *run)
{
	const struct fold_schedule *schedule = schedule_of(run);
	if (schedule->window_start > run->last_window + schedule->window_spacing / 2) {
		run->last_window = schedule->window_start;
		for (uint32_t i = 0; i < WINDOW_INSTANCES / 2; i++)
			send_region(run, i % CONSTRUCTS, false);
	}
	if (run->time >= run->next_outlier) {
		run->next_outlier = run->time + schedule->event_cost;
		send_outlier(run);
	}
}

void long_run_until(struct long_run *run, uint64_t seconds)
{

	while (run->time < START + seconds * NS_PER_S) {
		send_regions(run);
		send_samples(run);
		drain_advance(run->rig.drain, run->time);
		if (run->time < run->next_checkpoint)
			continue;
		run->next_checkpoint = run->time + CHECKPOINT_NS;
		fold_regions(run);
		drain_checkpoint(run->rig.drain);
		if (run->can_slow_sampling)
			run->weight_bits = drain_weight_bits(run->rig.drain, PID);
		spool_define(run->rig.spool, SPOOL_CLOCK_PAIR, FIELDS(run->time, run->time), NULL,
			     0);
		spool_checkpoint(run->rig.spool);
	}
}

void long_run_finish(struct long_run *run)
{
	fold_regions(run);
	spool_define(run->rig.spool, SPOOL_FINISH, FIELDS(run->time), NULL, 0);
	rig_finish(&run->rig, run->time);
}
