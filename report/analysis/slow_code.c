/* Hot code that a compiler could make much faster. */
#include "report/analysis/core/findings.h"
#include "report/analysis/wall_clock.h"

/* The cure makes such code between two and ten times as fast, and divisions gain most. */
#define GAIN 0.6
#define GAIN_OF_DIVISIONS 0.7

struct state {
	struct run *run;
};

#define SCALAR_KIND(text)                                                                          \
	{                                                                                          \
		.name = "scalar_loop", .title = "Loop without vector instructions", .advice = text \
	}

static const struct {
	struct finding_kind kind;
	const char *evidence;
} traits[CODE_TRAIT_COUNT] = {
	[CODE_UNOPTIMIZED] = { { .name = "unoptimized",
				 .title = "Code without optimization",
				 .advice = "Build it with -O2 or more. In CMake, set "
					   "CMAKE_BUILD_TYPE=RelWithDebInfo." },
			       "code that was built with -O0" },
	[CODE_SCALAR_LOOP] = { SCALAR_KIND(
				       "Build it with -O3 -march=native. If its iterations are "
				       "independent, say so with restrict or #pragma omp simd."),
			       "loops that compute one number at a time" },
	[CODE_SCALAR_REDUCTION] = { SCALAR_KIND("Let the compiler reorder the sum, with #pragma "
						"omp simd reduction or -ffast-math, and build with "
						"-O3 -march=native. The rounding changes."),
				    "loops that add up one number at a time" },
	[CODE_SCALAR_DIVISION] = { SCALAR_KIND("If the divisor stays the same, multiply by its "
					       "reciprocal. Build with -O3 -march=native "
					       "-ffast-math, which changes the rounding."),
				   "loops that divide, or take the root of, one number at a time" },
};

static const struct finding_kind installed_kind =
	SCALAR_KIND("Use a build of that program or library that is made for this processor, as "
		    "OpenBLAS is for BLAS.");

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

static void find(struct run *run, enum code_trait trait)
{
	const context_amounts *times = wall_times_of(run);
	AUTO_ARRAY context_amounts gains = { 0 };
	uint32_t hottest = NONE;
	uint64_t time = 0;
	double gain = trait == CODE_SCALAR_DIVISION ? GAIN_OF_DIVISIONS : GAIN;
	for (uint32_t i = 0; i < times->count; i++) {
		if (!times->items[i] || run->trace->contexts.items[i].trait != trait ||
		    is_in_runtime(run, i))
			continue;
		add_to_context(&gains, i, scale(times->items[i], gain));
		time += times->items[i];
		hottest = hottest == NONE || times->items[i] > times->items[hottest] ? i : hottest;
	}
	if (hottest == NONE)
		return;
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &gains);
	AUTO_FREE char *evidence = xasprintf("The program spends %s in %s, most of all in %s. "
					     "Faster code would save an estimated %.0f%% of that.",
					     say_time(time).text, traits[trait].evidence,
					     binary_at(run, hottest), 100 * gain);
	bool is_installed = trait != CODE_UNOPTIMIZED && is_installed_code(run, hottest);
	add_finding_of_lines(run, is_installed ? &installed_kind : &traits[trait].kind, &lines,
			     evidence);
}

static void finish(struct state *state)
{
	for (enum code_trait trait = 0; trait < CODE_TRAIT_COUNT; trait++)
		if (traits[trait].evidence)
			find(state->run, trait);
}

const struct analysis slow_code_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};
