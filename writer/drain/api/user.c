/* User regions and user metrics, and the dispatch of this folder's records. */
#include <inttypes.h>

#include "writer/drain/api/api.h"
#include "writer/drain/metrics.h"
#include "writer/drain/timeline.h"

/* A program that makes names up, or never ends its regions, must not fill the memory. */
#define MAX_REGION_NAMES 16384
#define MAX_METRIC_NAMES 1024
#define MAX_DEPTH 256

void api_init(struct model *model, const struct shm_settings *settings)
{
	model->api.kernel = settings->kernel;
	model->api.has_paused = settings->starts_paused;
	model->api.first_pause = settings->starts_paused ? PAUSE_UNTIL_RESUMED : PAUSE_NONE;
	kernel_metrics_define(model);
}

static void note_count(struct model *model, uint64_t count, const char *sentence)
{
	AUTO_FREE char *note = xasprintf("%" PRIu64 " %s", count, sentence);
	if (count)
		catalog_note(&model->catalog, note);
}

void api_deinit(struct model *model)
{
	struct api_model *api = &model->api;
	if (api->first_pause && !api->has_resumed)
		catalog_note(&model->catalog,
			     "the whole run is paused: --start-paused was given, and "
			     "no process called lo2s_resume");
	note_count(
		model, api->stray_ends,
		"calls of lo2s_region_end had no open region; end each region on its own thread, "
		"and in the OpenMP construct in which it began");
	if (api->has_merged_regions)
		note_count(
			model, MAX_REGION_NAMES,
			"names of user regions are kept, and later ones are <other regions>; put "
			"changing numbers into lo2s_metric");
	catalog_loss(&model->catalog, api->regions_too_deep,
		     "user regions were nested more than 256 deep; call lo2s_region_end for each "
		     "lo2s_region_begin");
	catalog_loss(&model->catalog, api->dropped_values,
		     "values of user metrics were dropped; give lo2s_metric at most 1024 names");
	made_up_names_free(&api->regions);
	made_up_names_free(&api->metrics);
}

void user_region_enter(struct thread *thread, uint64_t time, uint32_t region)
{
	timeline_enter(thread, time, SCOPE_USER, region, region, (struct site){ 0 });
}

static void begin_region(struct thread *thread, uint64_t time, const char *name)
{
	struct model *model = thread->model;
	if (thread->scopes.count >= MAX_DEPTH) {
		thread->api.regions_too_deep++;
		model->api.regions_too_deep += thread->stream != NULL;
		return;
	}
	thread->api.regions_too_deep = 0;
	uint32_t other = 0;
	uint32_t *region =
		made_up_name_id(&model->api.regions, name, strlen(name), MAX_REGION_NAMES);
	if (!region) {
		model->api.has_merged_regions = true;
		region = &other;
		name = "<other regions>";
	}
	if (!*region)
		*region = catalog_region(&model->catalog, ROLE_USER, NAMING_PLAIN, name);
	user_region_enter(thread, time, *region);
}

/** Its region must not lie outside an OpenMP construct that is still open. */
static const struct scope *region_to_end(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		const struct scope *scope = &thread->scopes.items[i];
		if (scope->type == SCOPE_USER)
			return scope;
		/* gcc's code does not tell where a single ends. */
		if (scope->type == SCOPE_FORK ||
		    (scope->type == SCOPE_CONSTRUCT && scope->key != OMP_SINGLE))
			break;
	}
	return NULL;
}

static void end_region(struct thread *thread, uint64_t time)
{
	if (thread->api.regions_too_deep && thread->scopes.count >= MAX_DEPTH) {
		thread->api.regions_too_deep--;
		return;
	}
	const struct scope *scope = region_to_end(thread);
	thread->model->api.stray_ends += !scope;
	timeline_close(thread, scope, time);
}

static void write_metric(struct thread *thread, const struct user_record *record, const char *name)
{
	struct model *model = thread->model;
	if (!thread->stream)
		return;
	/* Tools would take it for the thread's CPU number. */
	name = strcmp(name, "CPU") ? name : "CPU (user)";
	uint32_t *metric =
		made_up_name_id(&model->api.metrics, name, strlen(name), MAX_METRIC_NAMES);
	if (!metric) {
		model->api.dropped_values++;
		return;
	}
	struct metric_member member = { name, .mode = METRIC_ABSOLUTE_POINT,
					.type = METRIC_DOUBLE };
	if (!*metric)
		*metric = metric_define(model, &member, 1);
	metric_write_on_thread(thread, *metric, record->header.time,
			       &(union metric_value){ .real = record->value }, 1);
}

static bool take_named(struct thread *thread, const struct user_record *record)
{
	if (record->header.size <= sizeof(*record) || strlen(record->name) > MAX_USER_NAME)
		return false;
	const char *name = *record->name ? record->name : "<unnamed>";
	if (record->header.kind == RECORD_USER_BEGIN)
		begin_region(thread, record->header.time, name);
	else
		write_metric(thread, record, name);
	return true;
}

bool api_take_record(struct thread *thread, const struct record *record)
{
	if (record->kind == RECORD_USER_BEGIN || record->kind == RECORD_USER_METRIC)
		return take_named(thread, (const struct user_record *)record);
	if (record->kind == RECORD_USER_END)
		end_region(thread, record->time);
	else if (record->kind == RECORD_CONTROL && record->detail < CONTROL_COUNT)
		pause_control(thread, record->time, record->detail);
	else if (record->kind == RECORD_KERNEL && record->size == sizeof(struct kernel_record))
		kernel_metrics_take_record(thread, (const struct kernel_record *)record);
	else if (record->kind == RECORD_SOCKET && record->size == sizeof(struct socket_record))
		kernel_add_bytes(&thread->api.kernel.totals, record->detail,
				 ((const struct socket_record *)record)->bytes);
	else
		return false;
	return true;
}
