#include "writer/convert/summary.h"

#include "base/log.h"
#include "base/shell_word.h"
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"

#define MAX_MESSAGES 12
#define MAX_BINARIES 3

static void print_messages(const struct messages *messages, size_t limit, const char *what,
			   __typeof__(log_info) *print)
{
	size_t count = messages->counts.count;
	if (log_enabled(LOG_VERBOSE) || count == limit + 1)
		limit = count;
	for (size_t i = 0; i < min_u64(count, limit); i++) {
		AUTO_FREE char *line = messages_line(messages, i);
		print("%s", line);
	}
	if (count > limit)
		print("and %zu more %s; the trace's property LO2S::NOTES lists them", count - limit,
		      what);
}

static void print_contents(const struct trace *trace)
{
	char text[1024] = "";
	FILE *line = fmemopen(text, sizeof(text), "w");
	if (!line)
		return;
	double duration = (double)(trace->totals.last_time - trace->totals.first_time);
	if (duration < NS_PER_S)
		fprintf(line, "%.1f ms", duration / NS_PER_MS);
	else
		fprintf(line, "%.2f s", duration / NS_PER_S);
	CALL_HOOKS(trace, summarize, trace, line);
	fclose(line);
	log_info("%s", text);
}

static void print_folding(const struct trace *trace)
{
	const struct folded_counts *folded = &trace->folded;
	AUTO_FREE char *parts = NULL;
	if (folded->instances) {
		AUTO_FREE char *part = xasprintf("folded into totals: " COUNTED_FORMAT,
						 COUNTED(folded->instances, "short region or call",
							 "short regions and calls"));
		append_text(&parts, "", part);
	}
	if (folded->switches) {
		AUTO_FREE char *part =
			xasprintf("%s" COUNTED_FORMAT, parts ? "" : "folded into totals: ",
				  COUNTED(folded->switches, "context switch", "context switches"));
		append_text(&parts, ", ", part);
	}
	if (trace->sampling.weights) {
		AUTO_FREE char *part =
			xasprintf("the last samples each stand for %u",
				  1U << (31 - __builtin_clz(trace->sampling.weights)));
		append_text(&parts, "; ", part);
	}
	if (parts)
		log_info("%s; --detail full keeps every event", parts);
}

void print_summary(const struct trace *trace, const char *folder_name, uint64_t size)
{
	AUTO_FREE char *size_text = text_size(size);
	log_info("trace written to %s (%s)", folder_name, size_text);
	print_contents(trace);
	print_folding(trace);
	print_messages(&trace->losses, MAX_MESSAGES, "causes of loss", log_warning);
	print_messages(&trace->notes, MAX_MESSAGES, "notes", log_info);
	print_messages(&trace->unusable_binaries, MAX_BINARIES, "such binaries", log_warning);
	if (trace->totals.supplied || trace->totals.skipped)
		log_verbose("to balance the trace, %" PRIu64 " ends were supplied and %" PRIu64
			    " ends without a beginning were skipped",
			    trace->totals.supplied, trace->totals.skipped);

	AUTO_FREE char *word = shell_word(folder_name);
	log_info("view it in Vampir, or with: lo2s-report %s", word);
}
