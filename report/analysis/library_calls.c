/* Finds time in the C and Fortran libraries that a program can do without. */
#include "base/strings.h"
#include "report/analysis/core/findings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/wall_clock.h"

/** With this much in printf or strtod, a line's Fortran I/O is known to be formatted. */
#define LEAST_FORMATTING_IN_FORTRAN 0.25

enum purpose {
	PURPOSE_UNKNOWN,
	PURPOSE_OTHER,
	PURPOSE_FORTRAN_LIBRARY, /**< It is often stripped, so its own frames tell nothing. */
	PURPOSE_FORMATTING,
	PURPOSE_ALLOCATING,
	PURPOSES,
};

struct state {
	struct run *run;
	uint8_t *by_region;
	context_amounts times[PURPOSES];
};

static const struct finding_kind allocator_kind = {
	.name = "allocator",
	.title = "Time in the allocator",
	.advice = "Allocate once, outside the loop, and reuse the memory. Give containers their "
		  "size in advance. Without the source, try preloading another allocator, such as "
		  "mimalloc.",
};

static const struct finding_kind formatted_io_kind = {
	.name = "formatted_io",
	.title = "Time in formatting text",
	.advice = "Keep numbers in binary, as with fwrite, Fortran's unformatted I/O or HDF5, or "
		  "write fewer of them.",
};

static const char *const allocating[] = {
	"malloc",	"calloc",     "realloc",	"free",
	"cfree",	"memalign",   "posix_memalign", "aligned_alloc",
	"*libc_*alloc", "*libc_free", "*libc_memalign", "__posix_memalign",
	"_int_*alloc",	"_int_free*", "operator new*",	"operator delete*",
};

static const char *const formatting[] = {
	"*printf",	   "*printf_chk",     "*printf_internal", "*printf_fp*",     "*scanf",
	"*scanf_internal", "*strto[df]",      "*strtold",	  "*strto[df]_l*",   "*strtold_l*",
	"*std::num_put<*", "*std::num_get<*", "*::_M_insert<*",	  "*::_M_extract<*",
};

static enum purpose purpose_of_frame(struct state *state, uint32_t context)
{
	uint8_t *purpose = &state->by_region[region_of(state->run, context)];
	if (*purpose != PURPOSE_UNKNOWN)
		return *purpose;
	const char *name = name_of(state->run, context);
	if (matches_any(name, allocating, COUNT_OF(allocating)))
		*purpose = PURPOSE_ALLOCATING;
	else if (matches_any(name, formatting, COUNT_OF(formatting)))
		*purpose = PURPOSE_FORMATTING;
	else if (starts_with(binary_at(state->run, context), "libgfortran"))
		*purpose = PURPOSE_FORTRAN_LIBRARY;
	else
		*purpose = PURPOSE_OTHER;
	return *purpose;
}

/** Below the user's last function, the outermost frame with a known purpose decides. */
static enum purpose purpose_at(struct state *state, uint32_t context)
{
	const struct run *run = state->run;
	enum purpose found = PURPOSE_OTHER;
	for (; context != NONE && !is_user_function(run, context);
	     context = run->trace->contexts.items[context].parent) {
		if (kind_of(run, context) == REGION_IO_CALL)
			return PURPOSE_OTHER;
		enum purpose purpose = purpose_of_frame(state, context);
		if (purpose > PURPOSE_FORTRAN_LIBRARY || found == PURPOSE_OTHER)
			found = purpose;
	}
	return context == NONE ? PURPOSE_OTHER : found;
}

static bool is_same_line(struct source_location a, struct source_location b)
{
	return a.line == b.line && !strcmp(a.file, b.file) && !strcmp(a.function, b.function);
}

static void add_formatted_fortran(struct state *state, line_amounts *formatted)
{
	AUTO_ARRAY line_amounts fortran =
		sum_by_user_line(state->run, &state->times[PURPOSE_FORTRAN_LIBRARY]);
	array_for_each (rest, &fortran) {
		array_for_each (line, formatted) {
			if (is_same_line(line->source, rest->source) &&
			    ratio(line->amount, line->amount + rest->amount, 0) >=
				    LEAST_FORMATTING_IN_FORTRAN)
				line->amount += rest->amount;
		}
	}
	array_sort_by(formatted, amount);
}

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

static void finish(struct state *state)
{
	struct run *run = state->run;
	const context_amounts *times = wall_times_of(run);
	state->by_region = RUN_ARRAY(run, regions, uint8_t);
	for (uint32_t i = 0; i < times->count; i++) {
		enum purpose purpose = times->items[i] ? purpose_at(state, i) : PURPOSE_OTHER;
		if (purpose != PURPOSE_OTHER)
			add_to_context(&state->times[purpose], i, times->items[i]);
	}
	AUTO_ARRAY line_amounts allocated =
		sum_by_user_line(run, &state->times[PURPOSE_ALLOCATING]);
	AUTO_ARRAY line_amounts formatted =
		sum_by_user_line(run, &state->times[PURPOSE_FORMATTING]);
	add_formatted_fortran(state, &formatted);
	add_finding_of_lines(run, &allocator_kind, &allocated,
			     "The program spends this time allocating and freeing memory.");
	add_finding_of_lines(run, &formatted_io_kind, &formatted,
			     "The program spends this time converting between values and text, "
			     "without the reads and writes themselves.");
}

const struct analysis library_calls_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};
