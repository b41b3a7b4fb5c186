#include "writer/drain/samples.h"

#include "writer/drain/openmp/openmp.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

void samples_init(struct model *model)
{
	model->frames = xcalloc(MAX_FRAMES, sizeof(*model->frames));
	model->kernel.path = xstrdup("[kernel]");
	model->truncated_region =
		catalog_region(&model->catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<truncated>");
}

void samples_deinit(struct model *model)
{
	if (model->cut_stacks * 100 > model->samples) {
		AUTO_FREE char *note = xasprintf(
			"%.0f%% of the call stacks were longer than --stack-bytes (at most 65528) "
			"and "
			"start with <truncated>; gfortran keeps large arrays off the stack with "
			"-fno-stack-arrays -fmax-stack-var-size=4096",
			100.0 * (double)model->cut_stacks / (double)model->samples);
		catalog_note(&model->catalog, note);
	}
	free(model->frames);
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

static uint32_t add_user_stack(struct thread *thread, uint32_t node,
			       const struct observation *sample)
{
	struct model *model = thread->model;
	const uint64_t *registers = sample->data + sample->sample.kernel_depth;
	struct stack_copy stack = { registers, registers + sample->sample.register_count,
				    sample->sample.stack_size };
	enum unwind_end end;
	struct frame *frames = model->frames;
	size_t depth = unwind_stack(thread->process->space, &stack, frames, MAX_FRAMES, &end);
	if (openmp_trim_stack(thread, frames, &depth))
		end = UNWIND_WHOLE;
	model->cut_stacks += end == UNWIND_STACK_CUT && sample->sample.stack_filled;
	if (end != UNWIND_WHOLE)
		node = catalog_node(&model->catalog, node, model->truncated_region,
				    (struct site){ 0 });
	while (depth--)
		node = catalog_node(&model->catalog, node, 0,
				    (struct site){ frames[depth].module, frames[depth].offset });
	return node;
}

static uint32_t sample_node(struct thread *thread, const struct observation *sample)
{
	struct model *model = thread->model;
	struct catalog *catalog = &model->catalog;
	uint32_t node = timeline_node(thread);
	if (sample->sample.register_count) {
		node = add_user_stack(thread, node, sample);
	} else if (!sample->sample.in_kernel) {
		struct frame leaf =
			address_space_locate(thread->process->space, sample->sample.address);
		node = catalog_node(catalog, node, 0, (struct site){ leaf.module, leaf.offset });
	}
	if (!sample->sample.in_kernel)
		return node;
	/* The first of the chain is the sampled address; the others are return addresses. */
	for (size_t i = sample->sample.kernel_depth; i-- > 1;)
		node = catalog_node(catalog, node, 0, kernel_site(model, sample->data[i] - 1));
	return catalog_node(catalog, node, 0, kernel_site(model, sample->sample.address));
}

void samples_observe(struct model *model, const struct observation *sample)
{
	/* The kernel goes on working for a thread after it has reported its end. */
	if (sample->tid <= 0 || (sample->sample.in_kernel && !thread_find(model, sample->tid)))
		return;
	struct thread *thread = thread_get(model, sample->pid, sample->tid, sample->time);
	timeline_on_cpu(thread, sample->time, sample->cpu);
	model->samples++;
	timeline_event(thread, SPOOL_SAMPLE, sample->time, FIELDS(sample_node(thread, sample)));
}
