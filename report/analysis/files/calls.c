/* I/O by file, and by the line that calls for it. */
#include "report/analysis/files/state.h"

static bool init(struct state *io, struct run *run)
{
	if (!run->trace->files.count)
		return false;
	io->run = run;
	io->open = RUN_ARRAY(run, locations, calls);
	array_for_each (file, &run->trace->files) {
		struct file_use use = { .path = file->path, .is_storage = is_storage(file->path) };

		array_append(&io->files, use);
	}
	return true;
}

static struct call_site *call_site_of(struct state *io, uint32_t context)
{
	array_cover(&io->call_site_numbers, context);
	if (!io->call_site_numbers.items[context]) {
		array_append(&io->call_sites, (struct call_site){ .context = context });
		io->call_site_numbers.items[context] = (uint32_t)io->call_sites.count;
	}
	return &io->call_sites.items[io->call_site_numbers.items[context] - 1];
}

/** @return The call that an event lies in, which learns its file from it, or NULL. */
static struct call *call_around(struct state *io, const struct event *event)
{
	struct call *call = array_last(&io->open[event->location]);
	if (call && event->file != NONE && event->kind != EVENT_LEAVE)
		call->file = event->file;
	return call;
}

static void add_latency(struct file_use *file, uint64_t latency)
{
	file->time += latency;
	file->max_latency = max_u64(file->max_latency, latency);
}

static void on_enter(struct state *io, const struct event *event)
{
	if (kind_of(io->run, event->id) != REGION_IO_CALL)
		return;
	const struct thread *thread = &io->run->threads[event->location];
	array_append(&io->open[event->location],
		     (struct call){ .start = event->time,
				    .hindered = hindered_clock(thread, event->time),
				    .blocked = thread->time_in[THREAD_BLOCKED],
				    .file = event->file });
	struct call_site *call_site = call_site_of(io, event->id);
	if (!call_site->callers)
		call_site->busy_since = io->run->now;
	call_site->callers++;
}

/** What MPI does for a program's MPI_File calls is the program's. */
static bool is_made_by_mpi(struct state *io, uint32_t file, uint32_t context)
{
	if (!is_in_mpi(io->run, context))
		return false;
	return file == NONE || !io->files.items[file].is_storage ||
	       !strcasestr(name_of(io->run, mpi_call_of(io->run, context)), "MPI_File_");
}

static void add_to_call_site(struct state *io, const struct call *call, const struct event *leave)
{
	const struct thread *thread = &io->run->threads[leave->location];
	struct call_site *call_site = call_site_of(io, leave->id);
	uint64_t time = leave->time - call->start;
	uint64_t waits = hindered_clock(thread, leave->time) - call->hindered;
	if (call->file == NONE || !io->files.items[call->file].is_storage) {
		waits += thread->time_in[THREAD_BLOCKED] - call->blocked;
		call_site->waits_for_peer = true;
	}
	call_site->time += time;
	call_site->callers--;
	if (!call_site->callers)
		call_site->busy_time += io->run->now - call_site->busy_since;
	if (is_made_by_mpi(io, call->file, leave->id))
		return;
	call_site->calls++;
	call_site->transfers += call->transfers;
	call_site->bytes += call->bytes;
	call_site->own_time += excess(time, waits);
	if (call->file != NONE)
		add_to_map(&io->file_times, (size_t)(call_site - io->call_sites.items), call->file,
			   time);
}

static void on_leave(struct state *io, const struct event *event)
{
	if (kind_of(io->run, event->id) != REGION_IO_CALL)
		return;
	const struct call *call = call_around(io, event);
	if (!call)
		return;
	for (unsigned i = 0; i < call->pending_count; i++)
		keep_transfer(&io->asynchronous, call->pending[i]);
	if (!call->has_transferred && call->file != NONE) {
		struct file_use *file = &io->files.items[call->file];
		file->metadata_calls++;
		if (event->error)
			file->failures++;
		add_latency(file, event->time - call->start);
	}
	add_to_call_site(io, call, event);
	io->open[event->location].count--;
}

static void on_open_or_close(struct state *io, const struct event *event)
{
	call_around(io, event);
	if (event->kind == EVENT_IO_OPEN && event->file != NONE)
		io->files.items[event->file].opens++;
}

static void on_transfer_begin(struct state *io, const struct event *event)
{
	if (is_block_request(io->run, event))
		return;
	struct transfer transfer = transfer_begun_by(event, event->time);
	struct call *call = call_around(io, event);
	if (call)
		call->has_transferred = true;
	if (call && call->pending_count < TRANSFERS_PER_CALL)
		call->pending[call->pending_count++] = transfer;
	else
		keep_transfer(&io->asynchronous, transfer);
	if (event->file == NONE || event->mode == OTF2_IO_OPERATION_MODE_FLUSH)
		return;
	io->files.items[event->file].requests[size_class_of(event->bytes)]++;
	io->files.items[event->file].bytes_requested += event->bytes;
}

/** @return false if the beginning lies before the window. */
static bool take_transfer(struct state *io, struct call *call, const struct event *end,
			  struct transfer *transfer_ret)
{
	for (unsigned i = 0; call && i < call->pending_count; i++) {
		if (call->pending[i].handle == end->id && call->pending[i].match == end->match) {
			*transfer_ret = call->pending[i];
			call->pending[i] = call->pending[--call->pending_count];
			return true;
		}
	}
	return take_kept_transfer(&io->asynchronous, end, transfer_ret);
}

static void on_transfer_end(struct state *io, const struct event *event)
{
	struct call *call = call_around(io, event);
	if (call)
		call->has_transferred = true;
	struct transfer transfer;
	if (!take_transfer(io, call, event, &transfer) || event->file == NONE)
		return;
	struct file_use *file = &io->files.items[event->file];
	add_latency(file, event->time - transfer.start);
	if (event->kind == EVENT_IO_CANCEL)
		return;
	if (event->error)
		file->failures++;
	if (transfer.mode == OTF2_IO_OPERATION_MODE_READ) {
		file->reads++;
		file->bytes_read += event->bytes;
	} else if (transfer.mode == OTF2_IO_OPERATION_MODE_WRITE) {
		file->writes++;
		file->bytes_written += event->bytes;
	} else {
		file->metadata_calls++;
		return;
	}
	if (call) {
		call->transfers++;
		call->bytes += event->bytes;
	}
}

static void add_totals_to_file(struct file_use *file, const struct event_totals *totals)
{
	const uint64_t *values = totals->values;
	uint64_t count = values[TOTAL_COUNT];
	file->time += values[TOTAL_TIME];
	file->max_latency = max_u64(file->max_latency, values[TOTAL_LONGEST]);
	file->failures += values[TOTAL_FAILURES];
	if (totals->operation == FOLDED_READ) {
		file->reads += count;
		file->bytes_read += values[TOTAL_BYTES];
	} else if (totals->operation == FOLDED_WRITE) {
		file->writes += count;
		file->bytes_written += values[TOTAL_BYTES];
	} else {
		file->metadata_calls += count;
		file->opens += totals->operation == FOLDED_OPEN ? count : 0;
		return;
	}
	file->requests[size_class_of(values[TOTAL_REQUESTED] / max_u64(count, 1))] += count;
	file->bytes_requested += values[TOTAL_REQUESTED];
}

/** Totals do not say which calls overlapped, so only the busiest thread's time is certain. */
static void add_busy_time(struct call_site *call_site, const struct event *event, uint64_t now)
{
	if (call_site->totals_at != now)
		call_site->most_of_thread = 0;
	if (call_site->totals_at != now || call_site->totals_location != event->location)
		call_site->thread_sum = 0;
	call_site->totals_at = now;
	call_site->totals_location = event->location;
	call_site->thread_sum += event->totals->values[TOTAL_TIME];
	call_site->busy_time += excess(call_site->thread_sum, call_site->most_of_thread);
	call_site->most_of_thread = max_u64(call_site->most_of_thread, call_site->thread_sum);
}

static void on_totals(struct state *io, const struct event *event)
{
	if (kind_of(io->run, event->id) != REGION_IO_CALL)
		return;
	const struct event_totals *totals = event->totals;
	uint64_t time = totals->values[TOTAL_TIME];
	struct call_site *call_site = call_site_of(io, event->id);
	if (event->file != NONE)
		add_totals_to_file(&io->files.items[event->file], totals);
	call_site->waits_for_peer |=
		event->file == NONE || !io->files.items[event->file].is_storage;
	call_site->time += time;
	add_busy_time(call_site, event, io->run->now);
	if (is_made_by_mpi(io, event->file, event->id))
		return;
	call_site->calls += totals->values[TOTAL_COUNT];
	call_site->own_time += time;
	if (event->file == NONE)
		return;
	if (totals->operation == FOLDED_READ || totals->operation == FOLDED_WRITE) {
		call_site->transfers += totals->values[TOTAL_COUNT];
		call_site->bytes += totals->values[TOTAL_BYTES];
	}
	add_to_map(&io->file_times, (size_t)(call_site - io->call_sites.items), event->file, time);
}

static void on_hidden_off_cpu(struct state *io, const struct event *event)
{
	(void)event;
	const struct hidden_off_cpu *hidden = &io->run->hidden;
	if (hidden->scope == NONE || kind_of(io->run, hidden->scope) != REGION_IO_CALL)
		return;
	struct call_site *call_site = call_site_of(io, hidden->scope);
	if (hidden->is_preempted)
		call_site->hidden_preempted += hidden->time;
	else
		call_site->hidden_blocked += hidden->time;
}

const struct analysis files_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_IO_OPEN] = on_open_or_close,
		[EVENT_IO_CLOSE] = on_open_or_close,
		[EVENT_IO_BEGIN] = on_transfer_begin,
		[EVENT_IO_COMPLETE] = on_transfer_end,
		[EVENT_IO_CANCEL] = on_transfer_end,
		[EVENT_TOTALS] = on_totals,
		[EVENT_HIDDEN_OFF_CPU] = on_hidden_off_cpu },
	.finish = files_finish,
	.add_tables = files_add_tables,
};
