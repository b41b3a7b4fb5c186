/* I/O by file, and by the line that calls for it. */
#include "report/analysis/topic.h"
#include "report/analysis/transfers.h"
#include "report/analysis/units.h"

enum {
	MANY_TRANSFERS = 1000,
	TINY_BYTES = 1024,
	SLOW_BYTES_PER_SECOND = 200 * 1000 * 1000,
	TRANSFERS_PER_CALL = 2,
};

struct call {
	uint64_t start, hindered, blocked; /**< The thread's clocks at its start. */
	uint32_t file;
	bool has_transferred;
	uint64_t transfers, bytes;
	unsigned pending_count;
	struct transfer pending[TRANSFERS_PER_CALL];
};

/** The calls of one context, or of one function from one line. */
struct site {
	uint64_t calls, transfers, bytes;
	uint64_t time, own_time;	/**< The second is without waits for a CPU or for a peer. */
	uint64_t busy_time, busy_since; /**< With any thread in it. */
	uint32_t callers, context;
	uint32_t line; /**< Its index among the lines, once the events have ended. */
};

typedef ARRAY(struct call) calls;
typedef ARRAY(struct site) sites;

enum ownership {
	NOT_MPIS,
	/** A socket, a pipe or the kernel's description of the machine, in an MPI job. */
	MPIS_IF_NO_LINE,
	MPIS,
};

struct io {
	calls *open;		      /**< By location. Signal handlers and libraries nest them. */
	struct hash_map asynchronous; /**< Those that outlast their call. */
	ARRAY(uint32_t) site_numbers; /**< By context, plus one. */
	sites sites;
	struct hash_map file_times; /**< By site and file. */
	bool *is_storage;	    /**< By file. */
	uint8_t *ownership;	    /**< By file. */
};

/** On a pipe, a socket or a terminal, a slow call only shows that the other side is busy. */
static bool is_storage(const char *path)
{
	return *path == '/' &&
	       (strncmp(path, "/dev/", strlen("/dev/")) != 0 || strstr(path, "/dev/shm/") == path);
}

static enum ownership ownership_of(const char *path)
{
	if (is_mpi_file(path))
		return MPIS;
	bool is_kernels = strstr(path, "/sys/") == path || strstr(path, "/proc/") == path;
	return is_kernels || !is_storage(path) ? MPIS_IF_NO_LINE : NOT_MPIS;
}

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	if (!trace->files.count)
		return false;
	struct io *io = analysis->io = xcalloc(1, sizeof(*io));
	io->open = xcalloc(trace->locations.count + 1, sizeof(*io->open));
	io->is_storage = xcalloc(trace->files.count, sizeof(bool));
	io->ownership = xcalloc(trace->files.count, 1);
	array_for_each (file, &trace->files) {
		if (analysis->ranking)
			io->ownership[analysis->files.count] = (uint8_t)ownership_of(file->path);
		io->is_storage[analysis->files.count] = is_storage(file->path);
		array_append(&analysis->files, (struct file_use){ .path = file->path });
	}
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct io *io = analysis->io;
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		array_free(&io->open[i]);
	free(io->open);
	free(io->is_storage);
	free(io->ownership);
	hash_map_free(&io->asynchronous);
	array_free(&io->site_numbers);
	array_free(&io->sites);
	hash_map_free(&io->file_times);
	free(io);
	array_free(&analysis->files);
}

static struct site *site_of(struct io *io, uint32_t context)
{
	array_cover(&io->site_numbers, context);
	if (!io->site_numbers.items[context]) {
		array_append(&io->sites, (struct site){ .context = context });
		io->site_numbers.items[context] = (uint32_t)io->sites.count;
	}
	return &io->sites.items[io->site_numbers.items[context] - 1];
}

/** @return The call that an event lies in, which learns its file from it, or NULL. */
static struct call *call_around(struct analysis *analysis, const struct event *event)
{
	calls *open = &analysis->io->open[event->location];
	if (!open->count)
		return NULL;
	struct call *call = &open->items[open->count - 1];
	if (event->file != NONE && event->kind != EVENT_LEAVE)
		call->file = event->file;
	return call;
}

static void add_latency(struct file_use *file, uint64_t latency)
{
	file->time += latency;
	file->max_latency = max_u64(file->max_latency, latency);
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) != REGION_IO_CALL)
		return;
	const struct thread *thread = &analysis->threads[event->location];
	array_append(&analysis->io->open[event->location],
		     (struct call){ .start = event->time,
				    .hindered = hindered_clock(thread, event->time),
				    .blocked = thread->time_in[THREAD_BLOCKED],
				    .file = event->file });
	struct site *site = site_of(analysis->io, event->id);
	if (!site->callers++)
		site->busy_since = analysis->now;
}

static void add_to_site(struct analysis *analysis, const struct call *call,
			const struct event *leave)
{
	const struct thread *thread = &analysis->threads[leave->location];
	struct site *site = site_of(analysis->io, leave->id);
	uint64_t time = leave->time - call->start;
	uint64_t waits = hindered_clock(thread, leave->time) - call->hindered;
	if (call->file == NONE || !analysis->io->is_storage[call->file])
		waits += thread->time_in[THREAD_BLOCKED] - call->blocked;
	site->time += time;
	if (!--site->callers)
		site->busy_time += analysis->now - site->busy_since;
	uint8_t owner = call->file == NONE ? NOT_MPIS : analysis->io->ownership[call->file];
	if (owner == MPIS || (owner == MPIS_IF_NO_LINE && is_in_mpi(analysis, leave->id)) ||
	    (owner == MPIS_IF_NO_LINE && !analysis->trace->contexts.items[leave->id].line))
		return;
	site->calls++;
	site->transfers += call->transfers;
	site->bytes += call->bytes;
	site->own_time += excess(time, waits);
	if (call->file != NONE)
		table_add(&analysis->io->file_times, (size_t)(site - analysis->io->sites.items),
			  call->file, time);
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) != REGION_IO_CALL)
		return;
	const struct call *call = call_around(analysis, event);
	if (!call)
		return;
	for (unsigned i = 0; i < call->pending_count; i++)
		keep_transfer(&analysis->io->asynchronous, &call->pending[i]);
	if (!call->has_transferred && call->file != NONE) {
		struct file_use *file = &analysis->files.items[call->file];
		file->metadata_calls++;
		file->failures += event->error != 0;
		add_latency(file, event->time - call->start);
	}
	add_to_site(analysis, call, event);
	analysis->io->open[event->location].count--;
}

static void on_open_or_close(struct analysis *analysis, const struct event *event)
{
	call_around(analysis, event);
	if (event->kind == EVENT_IO_OPEN && event->file != NONE)
		analysis->files.items[event->file].opens++;
}

static void on_transfer_begin(struct analysis *analysis, const struct event *event)
{
	if (is_block_request(analysis, event))
		return;
	struct transfer transfer = { event->match, event->time, event->id, event->mode };
	struct call *call = call_around(analysis, event);
	if (call)
		call->has_transferred = true;
	if (call && call->pending_count < TRANSFERS_PER_CALL)
		call->pending[call->pending_count++] = transfer;
	else
		keep_transfer(&analysis->io->asynchronous, &transfer);
	if (event->file == NONE || event->mode == OTF2_IO_OPERATION_MODE_FLUSH)
		return;
	unsigned size_class = 0;
	while (size_class < SIZE_CLASSES - 1 && event->bytes > size_class_limit(size_class))
		size_class++;
	analysis->files.items[event->file].requests[size_class]++;
	analysis->files.items[event->file].bytes_requested += event->bytes;
}

/** @return false if the beginning lies before the window. */
static bool take_transfer(struct io *io, struct call *call, const struct event *end,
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

static void on_transfer_end(struct analysis *analysis, const struct event *event)
{
	struct call *call = call_around(analysis, event);
	if (call)
		call->has_transferred = true;
	struct transfer transfer;
	if (!take_transfer(analysis->io, call, event, &transfer) || event->file == NONE)
		return;
	struct file_use *file = &analysis->files.items[event->file];
	add_latency(file, event->time - transfer.start);
	if (event->kind == EVENT_IO_CANCEL)
		return;
	file->failures += event->error != 0;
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

/** Many call paths may lead to one line. The caller frees the result. */
static sites sum_by_line(struct analysis *analysis)
{
	sites lines = { 0 };
	struct string_set keys = { 0 };
	array_for_each (site, &analysis->io->sites) {
		struct place place = users_place(analysis, site->context);
		AUTO_FREE char *key =
			xasprintf("%u %s\n%s", place.line, name_of(analysis, site->context),
				  place.line ? place.file : place.function);
		site->line = string_set_add(&keys, key, strlen(key));
		array_cover(&lines, site->line);
		struct site *line = &lines.items[site->line];
		line->context = site->context;
		line->calls += site->calls;
		line->transfers += site->transfers;
		line->bytes += site->bytes;
		line->time += site->time;
		line->own_time += site->own_time;
		line->busy_time += site->busy_time;
	}
	string_set_free(&keys);
	return lines;
}

/** The file on which a line has spent most time, measured as in the table of files. */
struct main_file {
	uint32_t file;
	uint64_t time;
};

/** @return One for each line. The caller frees them. */
static struct main_file *find_main_files(const struct io *io, size_t line_count)
{
	struct hash_map by_line = { 0 };
	hash_map_for_each (entry, &io->file_times)
		table_add(&by_line, io->sites.items[entry->key[0]].line, entry->key[1],
			  entry->value);
	struct main_file *files = xcalloc(line_count + 1, sizeof(*files));
	hash_map_for_each (entry, &by_line) {
		if (entry->value > files[entry->key[0]].time)
			files[entry->key[0]] =
				(struct main_file){ (uint32_t)entry->key[1], entry->value };
	}
	hash_map_free(&by_line);
	return files;
}

static void judge_line(struct analysis *analysis, const struct site *line, struct main_file most)
{
	uint64_t cost = scale(line->busy_time, ratio(line->own_time, line->time, 0));
	if (!most.time || !is_worth_finding(analysis, cost))
		return;
	const char *call = name_of(analysis, line->context);
	const char *path = analysis->trace->files.items[most.file].path;
	struct place place = users_place(analysis, line->context);
	if (line->transfers >= MANY_TRANSFERS && line->bytes / line->transfers < TINY_BYTES) {
		add_finding(analysis, FINDING_TINY_IO, cost, place,
			    "%s calls of %s moved %s each on average, %s in all. They spent most "
			    "time, %s, on %s",
			    say_count(line->calls).text, call,
			    say_bytes(line->bytes / line->transfers).text,
			    say_bytes(line->bytes).text, say_time(most.time).text, path);
	} else if (analysis->io->is_storage[most.file] &&
		   ratio(line->bytes, cost, 0) * NS_PER_S < SLOW_BYTES_PER_SECOND) {
		AUTO_FREE char *moved =
			line->bytes ? xasprintf(" to move %s", say_bytes(line->bytes).text) : NULL;
		add_finding(analysis, FINDING_SLOW_IO, cost, place,
			    "%s call%s of %s took %s%s. The largest part, %s, was on %s",
			    say_count(line->calls).text, plural(line->calls), call,
			    say_time(line->time).text, moved ? moved : "", say_time(most.time).text,
			    path);
	}
}

static int compare_files(const void *a, const void *b)
{
	return descending(((const struct file_use *)a)->time, ((const struct file_use *)b)->time);
}

static void finish(struct analysis *analysis)
{
	sites lines = sum_by_line(analysis);
	AUTO_FREE struct main_file *files = find_main_files(analysis->io, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		judge_line(analysis, &lines.items[i], files[i]);
	array_free(&lines);
	size_t kept = 0;
	array_for_each (file, &analysis->files)
		if (file->reads || file->writes || file->opens || file->metadata_calls ||
		    file->time)
			analysis->files.items[kept++] = *file;
	analysis->files.count = kept;
	array_sort(&analysis->files, compare_files);
}

const struct topic files_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_IO_OPEN] = on_open_or_close,
		[EVENT_IO_CLOSE] = on_open_or_close,
		[EVENT_IO_BEGIN] = on_transfer_begin,
		[EVENT_IO_COMPLETE] = on_transfer_end,
		[EVENT_IO_CANCEL] = on_transfer_end },
	.finish = finish,
	.destroy = destroy,
};
