#include "writer/convert/read_spool.h"

#include "writer/convert/core/hooks.h"

#define DECLARE(name) extern const struct convert_module name##_convert_module;
#define ADDRESS_OF(name) &name##_convert_module,
CONVERT_MODULES(DECLARE)
static const struct convert_module *const module_table[] = { CONVERT_MODULES(ADDRESS_OF) };

static void visit_definition(void *context, const struct spool_record *record)
{
	struct trace *trace = context;
	CALL_HOOKS(trace, definitions[record->kind], trace, record);
}

static void visit_progress(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = &((struct trace *)context)->progress;
	progress->total = total;
	progress_advance(progress, done - progress->done);
}

enum spool_status trace_init(struct trace *trace, int spool_fd, _Atomic uint32_t *heartbeat)
{
	*trace = (struct trace){ .module_table = module_table,
				 .sampling.lines = LINES_LOCAL,
				 .totals.first_time = MAX_TIME };
	for (size_t i = 0; i < CONVERT_MODULE_COUNT; i++)
		trace->parts[i] = xcalloc(1, module_table[i]->trace_size);
	progress_init(&trace->progress, heartbeat);
	progress_phase(&trace->progress, "reading the spool", 0);
	trace_string(trace, "");
	trace->sampling.event = NONE;
	struct spool_visitor visitor = { visit_definition, visit_progress, trace };
	enum spool_status status = spool_reader_init(&trace->spool, spool_fd, &visitor);
	if (status == SPOOL_READABLE) {
		CALL_HOOKS(trace, prepare, trace);
	}
	return status;
}

void trace_deinit(struct trace *trace)
{
	CALL_HOOKS(trace, deinit, trace);
	for (size_t i = 0; i < CONVERT_MODULE_COUNT; i++)
		free(trace->parts[i]);
	progress_deinit(&trace->progress);
	spool_reader_deinit(&trace->spool);
	string_set_free(&trace->strings);
}
