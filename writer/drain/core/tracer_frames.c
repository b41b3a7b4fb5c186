#include "writer/drain/core/tracer_frames.h"

#include "protocol/records.h"
#include "writer/symbols/elf_file.h"

static void find_own_calls(struct own_calls *own_calls, const struct dso *dso)
{
	*own_calls = (struct own_calls){ .dso = dso };
	struct elf_file file = { 0 };
	if (!elf_file_open(&file, dso->path))
		return;
	GElf_Shdr header;
	if (elf_file_section(&file, OWN_CALLS_SECTION, &header)) {
		own_calls->start = header.sh_offset;
		own_calls->size = header.sh_size;
	}
	elf_file_close(&file);
}

static bool is_own_call(struct own_calls *own_calls, const struct frame *caller)
{
	/* No wrapper forwards to the vDSO. */
	if (owner_of(caller[-1].dso) == OWNER_VDSO)
		return true;
	if (own_calls->dso != caller->dso)
		find_own_calls(own_calls, caller->dso);
	return caller->offset - own_calls->start < own_calls->size;
}

/** @return How many of the innermost frames are the tracer's work. */
static size_t count_working_frames(struct own_calls *own_calls, const struct frame *frames,
				   size_t count)
{
	size_t working = 0;
	bool program_runs = false; /* As in a signal handler that has interrupted us. */
	for (size_t i = 0; i < count; i++) {
		enum code_owner owner = owner_of(frames[i].dso);
		program_runs |= owner == OWNER_PROGRAM;
		bool is_working = owner == OWNER_BACK_END;
		if (owner == OWNER_PRELOAD && !program_runs)
			is_working = i == working || is_own_call(own_calls, &frames[i]);
		if (is_working)
			working = i + 1;
	}
	return working;
}

bool tracer_frames_remove(struct own_calls *own_calls, struct frame *frames, size_t *count)
{
	size_t working = count_working_frames(own_calls, frames, *count);
	size_t kept = 0;
	for (size_t i = working; i < *count; i++) {
		if (!is_tracer(frames[i].dso))
			frames[kept++] = frames[i];
	}
	*count = kept;
	return working > 0;
}
