#include "collectors/block_io/requests.h"

/** Bits, so that a search can take several. */
enum request_state {
	QUEUED = 1,
	REQUEUED = 2,
	IN_FLIGHT = 4,
	PARTLY_DONE = 8, /**< The rest may complete, or be requeued or issued first. */
};

struct request {
	struct request *next; /**< An older one of the same name. */
	uint64_t id, sector;
	uint64_t bytes_left, bytes_moved;
	uint32_t device;
	enum block_mode mode;
	enum request_state state;
	int error;
	bool was_issued;
};

static uint64_t key_of(uint32_t device, enum block_mode mode)
{
	return (uint64_t)device << 32 | mode;
}

static struct request *youngest_like(const struct requests *requests, const struct request *request)
{
	return hash_map_get_pointer(&requests->pending, key_of(request->device, request->mode),
				    request->sector);
}

static struct request *find(const struct requests *requests, const struct request_report *report,
			    unsigned states)
{
	struct request *request = hash_map_get_pointer(
		&requests->pending, key_of(report->device, report->mode), report->sector);
	while (request && !(request->state & states))
		request = request->next;
	return request;
}

/* The youngest is found first, so one whose end went unreported cannot take those of later ones. */
static void link_request(struct requests *requests, struct request *request)
{
	request->next = youngest_like(requests, request);
	hash_map_put(&requests->pending, key_of(request->device, request->mode), request->sector,
		     (uintptr_t)request);
	requests->pending_count++;
}

static void unlink_request(struct requests *requests, const struct request *request)
{
	struct request *before = youngest_like(requests, request);
	uint64_t key = key_of(request->device, request->mode);
	requests->pending_count--;
	if (before != request) {
		while (before->next != request)
			before = before->next;
		before->next = request->next;
	} else if (request->next) {
		hash_map_put(&requests->pending, key, request->sector, (uintptr_t)request->next);
	} else {
		hash_map_remove(&requests->pending, key, request->sector);
	}
}

static void move_request(struct requests *requests, struct request *request, uint64_t sector)
{
	unlink_request(requests, request);
	request->sector = sector;
	link_request(requests, request);
}

static void emit(struct requests *requests, const struct request *request, enum block_stage stage)
{
	struct block_event event = {
		.time = requests->now,
		.request = request->id,
		.bytes = stage == BLOCK_COMPLETE ? request->bytes_moved : request->bytes_left,
		.offset = request->sector * SECTOR_SIZE,
		.stage = stage,
		.mode = request->mode,
		.error = request->error,
	};
	requests->emit(requests->state, request->device, &event);
}

static void end_request(struct requests *requests, struct request *request, enum block_stage stage)
{
	emit(requests, request, stage);
	unlink_request(requests, request);
	free(request);
}

static void forget_pending(struct requests *requests, bool cancels)
{
	hash_map_for_each (entry, &requests->pending) {
		for (struct request *request = (void *)(uintptr_t)entry->value, *next; request;
		     request = next) {
			next = request->next;
			if (cancels)
				emit(requests, request, BLOCK_CANCEL);
			free(request);
		}
	}
	hash_map_free(&requests->pending);
	requests->pending_count = 0;
}

void requests_abandon(struct requests *requests)
{
	forget_pending(requests, true);
}

void requests_deinit(struct requests *requests)
{
	forget_pending(requests, false);
	array_free(&requests->reports);
}

static struct request *begin(struct requests *requests, const struct request_report *report)
{
	if (requests->pending_count == MAX_PENDING_REQUESTS) {
		requests->overflown += requests->pending_count;
		requests_abandon(requests);
	}
	struct request *request = xcalloc(1, sizeof(*request));
	*request = (struct request){ .id = ++requests->last_id,
				     .sector = report->sector,
				     .bytes_left = report->bytes,
				     .device = report->device,
				     .mode = report->mode,
				     .state = QUEUED };
	link_request(requests, request);
	emit(requests, request, BLOCK_BEGIN);
	return request;
}

static void insert(struct requests *requests, const struct request_report *report)
{
	struct request *request = find(requests, report, REQUEUED | PARTLY_DONE);
	if (request)
		request->state = QUEUED;
	else
		begin(requests, report);
}

static void issue(struct requests *requests, const struct request_report *report)
{
	struct request *request = find(requests, report, QUEUED | REQUEUED | PARTLY_DONE);
	if (!request)
		request = begin(requests, report);
	request->state = IN_FLIGHT;
	request->bytes_left = report->bytes;
	if (!request->was_issued)
		emit(requests, request, BLOCK_ISSUE);
	request->was_issued = true;
}

static void complete(struct requests *requests, const struct request_report *report)
{
	struct request *request = find(requests, report, IN_FLIGHT | PARTLY_DONE);
	if (!request && report->error)
		request = find(requests, report, QUEUED | REQUEUED);
	if (!request)
		return;
	if (report->error)
		request->error = report->error;
	else
		request->bytes_moved += report->bytes;
	if (report->bytes >= request->bytes_left) {
		end_request(requests, request, BLOCK_COMPLETE);
		return;
	}
	request->bytes_left -= report->bytes;
	request->state = PARTLY_DONE;
	move_request(requests, request, request->sector + report->bytes / SECTOR_SIZE);
}

static void requeue(struct requests *requests, const struct request_report *report)
{
	struct request *request = find(requests, report, IN_FLIGHT | PARTLY_DONE);
	/* A driver that is busy may refuse one before it counts as issued. */
	if (!request)
		request = find(requests, report, QUEUED);
	if (request)
		request->state = REQUEUED;
}

static void merge(struct requests *requests, const struct request_report *report)
{
	struct request *request = find(requests, report, QUEUED);
	if (request)
		end_request(requests, request, BLOCK_CANCEL);
}

static void merge_in_front(struct requests *requests, const struct request_report *report)
{
	struct request_report behind = *report;
	behind.sector += report->bytes / SECTOR_SIZE;
	struct request *request = find(requests, &behind, QUEUED);
	if (request)
		move_request(requests, request, report->sector);
}

void requests_add(struct requests *requests, struct request_report report)
{
	/* A flush has no sector. The parts of a write that wait for one complete without bytes. */
	if (report.mode == BLOCK_FLUSH)
		report.sector = report.bytes = 0;
	else if (!report.bytes)
		return;
	report.arrival = requests->arrivals++;
	array_append(&requests->reports, report);
}

static int compare_reports(const void *left, const void *right)
{
	const struct request_report *a = left, *b = right;
	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->arrival < b->arrival ? -1 : 1;
}

void requests_advance(struct requests *requests, uint64_t horizon)
{
	static void (*const steps[])(struct requests *, const struct request_report *) = {
		[STEP_INSERT] = insert,	  [STEP_ISSUE] = issue, [STEP_COMPLETE] = complete,
		[STEP_REQUEUE] = requeue, [STEP_MERGE] = merge, [STEP_FRONT_MERGE] = merge_in_front,
	};
	struct request_report *reports = requests->reports.items;
	size_t count = requests->reports.count, done = 0;
	if (!count)
		return;
	qsort(reports, count, sizeof(*reports), compare_reports);
	for (; done < count && reports[done].time <= horizon; done++) {
		requests->now = max_u64(requests->now, reports[done].time);
		steps[reports[done].step](requests, &reports[done]);
	}
	memmove(reports, reports + done, (count - done) * sizeof(*reports));
	requests->reports.count -= done;
}
