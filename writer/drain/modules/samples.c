#include "writer/drain/modules/samples.h"

#include "protocol/call_path_cache.h"
#include "writer/drain/core/entry_frame.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/pause.h"
#include "writer/drain/core/stacks.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"

struct samples_run {
	uint64_t count, cut_stacks, broken_chains;
	uint32_t tracer_region; /**< 0 until it is needed. */
	struct dso kernel;
};

struct samples_thread {
	uint64_t number; /**< Of its last sample; 0 before the first. */
};

static struct code_address kernel_address(struct drain_state *state, uint64_t address)
{
	struct dso *kernel = &state->samples->kernel;
	if (!kernel->path) {
		char *boot_id = read_text("/proc/sys/kernel/random/boot_id");
		kernel->path = xstrdup("[kernel]");
		kernel->build_id = boot_id ? boot_id : xstrdup("");
		kernel->build_id[strcspn(kernel->build_id, "\n")] = '\0';
	}
	return (struct code_address){ kernel, address };
}

/** Whose stack a sample holds. */
struct owner {
	struct drain_state *state;
	struct process *process;
	struct thread *thread; /**< NULL for a sample on a CPU's location. */
};

static size_t unwind_copy(const struct owner *owner, const struct observation *sample,
			  enum unwind_end *end_ret)
{
	const uint64_t *registers =
		sample->data + sample->sample.kernel_depth + sample->sample.user_depth;
	struct stack_copy stack = { registers, registers + sample->sample.register_count,
				    sample->sample.stack_size };
	return stack_unwind(owner->process, &stack, sample->time, end_ret);
}

static size_t follow_chain(const struct owner *owner, const struct observation *sample,
			   enum unwind_end *end_ret)
{
	static const char *const starters[] = { "libc", "libpthread", "ld", "liblo2s_preload" };
	struct frame *frames = owner->state->frames;
	size_t depth =
		unwind_chain(owner->process->space, sample->data + sample->sample.kernel_depth,
			     min_u64(sample->sample.user_depth, MAX_FRAMES), frames, end_ret);
	/* Our function that calls an OpenMP body keeps no frame pointer, so the rest is unreliable.
	 */
	for (size_t i = 1; owner->thread && i < depth; i++) {
		if (owner_of(frames[i].dso) == OWNER_PRELOAD &&
		    owner_of(frames[i - 1].dso) == OWNER_PROGRAM &&
		    thread_runs_body(owner->thread)) {
			*end_ret = UNWIND_WHOLE;
			return i;
		}
	}
	/* What calls main or a thread's function seldom keeps a frame pointer itself. */
	if (depth > 1 && frames[depth - 1].dso != frames[depth - 2].dso &&
	    dso_is_one_of(frames[depth - 1].dso, starters, COUNT_OF(starters)))
		*end_ret = UNWIND_WHOLE;
	return depth;
}

static uint32_t add_frame(const struct owner *owner, uint32_t node, const struct frame *frame,
			  const struct observation *sample, bool is_innermost)
{
	struct drain_state *state = owner->state;
	struct code_address address = frame_address(owner->process, frame, sample->time);
	bool is_in_file = frame->dso && !frame_is_generated(frame);
	if (is_innermost && is_in_file && state->setup.disassemble &&
	    sample->kind == OBSERVED_SAMPLE)
		return defs_leaf(&state->defs, node, address);
	return defs_node(&state->defs, node, 0, address);
}

/** Fills state->frames. @return How many there are. */
static size_t find_user_frames(const struct owner *owner, const struct observation *sample,
			       enum unwind_end *end_ret)
{
	if (sample->sample.register_count)
		return unwind_copy(owner, sample, end_ret);
	if (sample->sample.user_depth)
		return follow_chain(owner, sample, end_ret);
	*end_ret = UNWIND_WHOLE;
	if (sample->sample.in_kernel)
		return 0;
	owner->state->frames[0] =
		address_space_locate(owner->process->space, sample->sample.address);
	return 1;
}

static uint32_t add_tracer(struct drain_state *state, uint32_t node)
{
	uint32_t *region = &state->samples->tracer_region;
	if (unlikely(!*region))
		*region = defs_artificial_region(&state->defs, TRACER_NAME);
	return defs_node(&state->defs, node, *region, NO_ADDRESS);
}

static uint32_t add_kernel_stack(struct drain_state *state, uint32_t node,
				 const struct observation *sample)
{
	struct definitions *defs = &state->defs;
	/* The first of the chain is the sampled address; the others are return addresses. */
	for (size_t i = sample->sample.kernel_depth; i-- > 1;)
		node = defs_node(defs, node, 0, kernel_address(state, sample->data[i] - 1));
	return defs_node(defs, node, 0, kernel_address(state, sample->sample.address));
}

static uint32_t sample_node(const struct owner *owner, uint32_t node,
			    const struct observation *sample)
{
	struct drain_state *state = owner->state;
	state->samples->count++;
	enum unwind_end end;
	size_t depth = find_user_frames(owner, sample, &end);
	if (unlikely(depth && !state->frames[0].dso) && owner->thread &&
	    !sample->sample.in_kernel &&
	    process_locate(owner->process, sample->sample.address, sample->time).dso)
		depth = find_user_frames(owner, sample, &end);
	bool in_tracer = tracer_frames_remove(&state->own_calls, state->frames, &depth);
	if (owner->thread) {
		if (in_tracer && timeline_find(owner->thread, SCOPE_RING_WAIT, 0))
			return add_tracer(state, node);
		scope_end_if_returned(owner->thread, state->frames, depth, sample->time);
		node = timeline_observed_node(owner->thread);
		if (stack_trim(owner->thread, state->frames, &depth))
			end = UNWIND_WHOLE;
	}
	if (end == UNWIND_STACK_CUT && sample->sample.stack_filled)
		state->samples->cut_stacks++;
	if (end != UNWIND_WHOLE && sample->sample.user_depth)
		state->samples->broken_chains++;
	if (end != UNWIND_WHOLE)
		node = stack_truncated(state, node);
	while (depth--)
		node = add_frame(owner, node, &state->frames[depth], sample, !depth && !in_tracer);
	if (in_tracer)
		return add_tracer(state, node);
	return sample->sample.in_kernel ? add_kernel_stack(state, node, sample) : node;
}

uint32_t samples_add_stack(struct process *process, uint32_t node, const struct observation *sample)
{
	return sample_node(&(struct owner){ process->state, process, NULL }, node, sample);
}

uint32_t samples_node_on_thread(struct thread *thread, const struct observation *sample)
{
	return sample_node(&(struct owner){ thread->state, thread->process, thread },
			   timeline_node(thread), sample);
}

static void observe_sample(struct drain_state *state, const struct observation *sample)
{
	const struct process *process = process_find(state, sample->pid);
	if (process ? process->pause : pause_at_start(state))
		return;
	/* The kernel goes on working for a thread after it has reported its end. */
	if (sample->tid <= 0 || (sample->sample.in_kernel && !thread_find(state, sample->tid)))
		return;
	struct thread *thread = thread_get(state, sample->pid, sample->tid, sample->time);
	thread->process->events++;
	thread->last_sample = 0;
	/* Threads start at different numbers, or those with few samples would never keep one. */
	if (!thread->samples->number)
		thread->samples->number = call_path_hash(sample->time, (uint64_t)sample->tid) >> 32;
	unsigned weight_bits =
		(unsigned)max_u64(process_weight_bits(thread->process), sample->sample.weight_bits);
	bool is_kept =
		sample_is_kept(++thread->samples->number, weight_bits - sample->sample.weight_bits);
	if (is_kept || thread->cpu_state != CPU_RUNNING)
		timeline_on_cpu(thread, sample->time, sample->cpu);
	if (!is_kept)
		return;
	thread->last_sample = samples_node_on_thread(thread, sample);
	timeline_event(thread, sample_kind(weight_bits), sample->time,
		       FIELDS(thread->last_sample, weight_bits));
}

static void finish(struct drain_state *state)
{
	const struct samples_run *run = state->samples;
	if (run->cut_stacks * 100 > run->count)
		defs_note(
			&state->defs,
			"%.0f%% of the call stacks were longer than --stack-bytes (at most 65528) "
			"and start with <truncated>; gfortran keeps large arrays off the stack "
			"with -fno-stack-arrays -fmax-stack-var-size=4096",
			100.0 * (double)run->cut_stacks / (double)run->count);
	if (run->broken_chains * 10 > run->count)
		defs_note(&state->defs,
			  "%.0f%% of the frame-pointer chains broke off or exceeded "
			  "kernel.perf_event_max_stack, and start with <truncated>; build with "
			  "-fno-omit-frame-pointer, or use --unwind dwarf",
			  100.0 * (double)run->broken_chains / (double)run->count);
	free(run->kernel.path);
	free(run->kernel.build_id);
}

const struct drain_module samples_drain_module = {
	.run_size = sizeof(struct samples_run),
	.thread_size = sizeof(struct samples_thread),
	.observations[OBSERVED_SAMPLE] = observe_sample,
	.finish = finish,
};
