#include "writer/drain/samples.h"

#include "writer/drain/openmp/openmp.h"
#include "writer/drain/stacks.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

void samples_init(struct model *model)
{
	model->frames = xcalloc(MAX_FRAMES, sizeof(*model->frames));
	model->kernel.path = xstrdup("[kernel]");
	model->jit = (struct module){ .path = xstrdup(JIT_MODULE), .build_id = xstrdup("") };
	model->catalog.truncated_region =
		catalog_region(&model->catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<truncated>");
}

void samples_deinit(struct model *model)
{
	if (model->cut_stacks * 100 > model->samples) {
		AUTO_FREE char *note = xasprintf(
			"%.0f%% of the call stacks were longer than --stack-bytes (at most 65528) "
			"and start with <truncated>; gfortran keeps large arrays off the stack "
			"with -fno-stack-arrays -fmax-stack-var-size=4096",
			100.0 * (double)model->cut_stacks / (double)model->samples);
		catalog_note(&model->catalog, note);
	}
	if (model->broken_chains * 10 > model->samples) {
		AUTO_FREE char *note = xasprintf(
			"%.0f%% of the frame-pointer chains broke off or exceeded "
			"kernel.perf_event_max_stack, and start with <truncated>; build with "
			"-fno-omit-frame-pointer, or use --unwind dwarf",
			100.0 * (double)model->broken_chains / (double)model->samples);
		catalog_note(&model->catalog, note);
	}
	free(model->frames);
	free(model->jit.path);
	free(model->jit.build_id);
	free(model->kernel.path);
	free(model->kernel.build_id);
}

static struct site kernel_site(struct model *model, uint64_t address)
{
	if (!model->kernel.build_id) {
		char *boot_id = read_text("/proc/sys/kernel/random/boot_id");
		model->kernel.build_id = boot_id ? boot_id : xstrdup("");
		model->kernel.build_id[strcspn(model->kernel.build_id, "\n")] = '\0';
	}
	return (struct site){ &model->kernel, address };
}

/** Whose stack a sample holds. */
struct owner {
	struct model *model;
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
	return stack_unwind(owner->model, owner->process, &stack, sample->time, end_ret);
}

static size_t follow_chain(const struct owner *owner, const struct observation *sample,
			   enum unwind_end *end_ret)
{
	static const char *const starters[] = { "libc", "libpthread", "ld", "liblo2s_preload" };
	struct frame *frames = owner->model->frames;
	size_t depth =
		unwind_chain(owner->process->space, sample->data + sample->sample.kernel_depth,
			     min_u64(sample->sample.user_depth, MAX_FRAMES), frames, end_ret);
	/* Our function that calls an OpenMP body keeps no frame pointer, so the rest is chance. */
	for (size_t i = 1; owner->thread && i < depth; i++) {
		if (owner_of(frames[i].module) == OWNER_PRELOAD &&
		    owner_of(frames[i - 1].module) == OWNER_PROGRAM &&
		    openmp_runs_body(owner->thread)) {
			*end_ret = UNWIND_WHOLE;
			return i;
		}
	}
	/* What calls main or a thread's function seldom keeps a frame pointer itself. */
	if (depth > 1 && frames[depth - 1].module != frames[depth - 2].module &&
	    module_is_one_of(frames[depth - 1].module, starters, COUNT_OF(starters)))
		*end_ret = UNWIND_WHOLE;
	return depth;
}

static uint32_t add_frame(const struct owner *owner, uint32_t node, const struct frame *frame,
			  const struct observation *sample, bool is_innermost)
{
	struct model *model = owner->model;
	struct site site = frame_site(model, owner->process, frame, sample->time);
	bool is_in_file = frame->module && !frame_is_generated(frame);
	if (is_innermost && is_in_file && model->disassemble && !sample->sample.in_kernel)
		return catalog_leaf(&model->catalog, node, site);
	return catalog_node(&model->catalog, node, 0, site);
}

/** Fills model->frames. @return How many there are. */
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
	owner->model->frames[0] =
		address_space_locate(owner->process->space, sample->sample.address);
	return 1;
}

static uint32_t add_tracer(struct model *model, uint32_t node)
{
	if (unlikely(!model->tracer_region))
		model->tracer_region =
			catalog_region(&model->catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<tracer>");
	return catalog_node(&model->catalog, node, model->tracer_region, (struct site){ 0 });
}

static uint32_t add_kernel_stack(struct model *model, uint32_t node,
				 const struct observation *sample)
{
	struct catalog *catalog = &model->catalog;
	/* The first of the chain is the sampled address; the others are return addresses. */
	for (size_t i = sample->sample.kernel_depth; i-- > 1;)
		node = catalog_node(catalog, node, 0, kernel_site(model, sample->data[i] - 1));
	return catalog_node(catalog, node, 0, kernel_site(model, sample->sample.address));
}

static uint32_t sample_node(const struct owner *owner, uint32_t node,
			    const struct observation *sample)
{
	struct model *model = owner->model;
	model->samples++;
	enum unwind_end end;
	size_t depth = find_user_frames(owner, sample, &end);
	bool in_tracer = tracer_frames_remove(&model->own_calls, model->frames, &depth);
	if (owner->thread) {
		if (in_tracer && timeline_find(owner->thread, SCOPE_RING_WAIT, 0))
			return add_tracer(model, node);
		openmp_end_left_single(owner->thread, model->frames, depth, sample->time);
		node = timeline_node(owner->thread);
		if (stack_trim(owner->thread, model->frames, &depth))
			end = UNWIND_WHOLE;
	}
	model->cut_stacks += end == UNWIND_STACK_CUT && sample->sample.stack_filled;
	model->broken_chains += end != UNWIND_WHOLE && sample->sample.user_depth;
	if (end != UNWIND_WHOLE)
		node = stack_truncated(model, node);
	while (depth--)
		node = add_frame(owner, node, &model->frames[depth], sample, !depth && !in_tracer);
	if (in_tracer)
		return add_tracer(model, node);
	return sample->sample.in_kernel ? add_kernel_stack(model, node, sample) : node;
}

uint32_t samples_add_stack(struct model *model, struct process *process, uint32_t node,
			   const struct observation *sample)
{
	return sample_node(&(struct owner){ model, process, NULL }, node, sample);
}

void samples_observe(struct model *model, const struct observation *sample)
{
	/* The kernel goes on working for a thread after it has reported its end. */
	if (sample->tid <= 0 || (sample->sample.in_kernel && !thread_find(model, sample->tid)))
		return;
	struct thread *thread = thread_get(model, sample->pid, sample->tid, sample->time);
	timeline_on_cpu(thread, sample->time, sample->cpu);
	uint32_t node = sample_node(&(struct owner){ model, thread->process, thread },
				    timeline_node(thread), sample);
	timeline_event(thread, SPOOL_SAMPLE, sample->time, FIELDS(node));
}
